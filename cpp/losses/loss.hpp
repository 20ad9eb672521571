// A loss as the solvers see it: a handle on the kernels' code, and the facts that they may rely on.
#pragma once

#include "types.hpp"

namespace gdfast {

struct LossTraits {
  bool convex = true;
  bool smooth = true;             // has a continuous slope
  bool quadratic = false;         // has constant curvature
  bool may_lack_minimum = false;  // can keep falling as a prediction goes to infinity
  bool softmax = false;           // couples the outputs of a row
  bool fits_scale = false;        // has a scale, which is the last parameter of its risk
  double max_curvature = kInfinity;
  // How far a prediction can move before the curvature at it is a poor guide; in units of the scale
  // if that is fitted.
  double reach = 0.5;
};

struct Loss {
  const char* name = nullptr;
  int kind = 0;  // the place in the registry
  double parameter = 0;
  LossTraits traits;
};

// Looks a loss up in losses/registry.hpp.
Loss make_loss(const char* name, double parameter = 0);

}  // namespace gdfast
