// Variables on a far larger scale than the rest have too little curvature to show beside them, but
// their slopes give them away by having fallen far less.
#pragma once

#include "solvers/descent/hessian_sample.hpp"

namespace gdfast {

struct Laggards {
  // Zero for the other variables: a step to the minimum, and the inverse curvatures that give it.
  Vector step, inverse_curvature;
  double decrease = 0;
};

// `steepest` is each variable's largest slope so far. Those of like size are probed together, along
// a line on which the value should fall by `fall`.
Laggards probe_laggards(Objective& objective, const Site& site, View steepest, double fall);

}  // namespace gdfast
