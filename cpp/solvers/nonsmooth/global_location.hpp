// The global minimum of the Welsch or Tukey risk of a constant, by branch and bound.
#pragma once

#include "solvers/nonsmooth/targets.hpp"

namespace gdfast {

// Returns a local minimum within [low, high] that no other point beats by more than `tol` times the
// risk, or times the risk's distance from its ceiling if that is less.
double global_location(Targets& targets, const Loss& loss, double median, double low, double high,
                       double tol);

}  // namespace gdfast
