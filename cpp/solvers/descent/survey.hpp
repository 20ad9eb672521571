// What the surroundings of a point look like: from the Hessian, and where that is silent, values.
#pragma once

#include "solvers/descent/hessian_sample.hpp"
#include "solvers/secant_memory.hpp"

namespace gdfast {

struct Survey {
  // What the point is, if it is stationary.
  enum class Shape { minimum, saddle, maximum, plateau, unknown };
  Shape shape = Shape::minimum;
  // The gradient already points down a direction of negative curvature.
  bool leaving = false;

  // Some curvature is hardly resolved, so that a small error of the gradient matters.
  bool delicate = false;

  // Newton's step with each curvature made positive, and the decrease that it predicts.
  Vector step;
  double decrease = 0;
  // The step without the floors of valleys, along which the slope may be mere error.
  Vector firm_step;
  // The sum of curvature times x^2: about the size of the terms that may cancel in the value.
  double terms = 0;
  // Downhill where the curvature is not positive; zero if it is positive everywhere.
  Vector ray;

  // Variables on which the value does not depend, as far as it was followed.
  std::vector<Index> idle;

  // If every free variable was probed: steps and changes of the gradient that span them.
  bool complete = false;
  std::vector<SecantMemory::Pair> pairs;
};

// `descent` is how far the value has fallen on the way here; curvature that is slight beside it is
// checked against values.
Survey survey(Objective& objective, const Site& site, const HessianSample& sample, double descent);

// Whether the value keeps falling along the ray, without slowing, over 30 orders of magnitude.
bool falls_for_ever(Objective& objective, const Site& site, View ray);

// The largest entry of a move, in units of the lengths.
double relative_size(View move, View length);

}  // namespace gdfast
