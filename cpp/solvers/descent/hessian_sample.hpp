// The Hessian of an objective within a subspace, at a bounded cost.
#pragma once

#include "objectives/objective.hpp"

namespace gdfast {

// A point, and what is needed to probe around it.
struct Site {
  const Point& point;
  Vector slope;             // the least subgradient
  Vector length;            // for each variable, a move that counts as large
  std::vector<Index> free;  // the variables that no bound or kink holds
  Vector unit{};            // of each variable in a subspace; if empty, its length
};

// Eigenpairs in scaled variables: direction i is unit[j] * vectors[i][j].
struct HessianSample {
  Vector unit;
  Vector values;  // ascending; empty if the Hessian is not finite
  std::vector<Vector> vectors;
  double resolution = 0;      // eigenvalues of a smaller size are lost in the error
  bool complete = false;      // the vectors span all free variables
  double probe = 0;           // the length of the differences, or zero if the products were exact
  std::vector<Index> idle{};  // if complete, the variables with no curvature of their own
};

// Takes the whole Hessian if there are at most `budget` free variables. Otherwise takes that many
// products, by Lanczos's method from the slope and from `seed`. Never leaves the bounds.
// Lengths that prove too short to show any curvature are raised.
HessianSample sample_hessian(Objective& objective, Site& site, Index budget, View seed);

}  // namespace gdfast
