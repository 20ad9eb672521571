// A Newton step from Hessian-vector products.
#pragma once

#include "solvers/smooth/metric.hpp"

namespace gdfast {

struct NewtonStep {
  Vector step;           // approximately inv(H) g
  bool settled = false;  // g . step had stopped growing
};

// Stops when the later half of the iterations has added less than `share` to g . step, which only
// grows towards the decrement (Hestenes and Stiefel's error estimate), or after `most` products.
NewtonStep solve_newton_system(Risk& risk, const Point& point, const Metric& preconditioner,
                               double share, Index most);

}  // namespace gdfast
