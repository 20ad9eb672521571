#include "solvers/smooth/active_sets.hpp"

#include "kernels/vectors.hpp"
#include "solvers/smooth/metric.hpp"

namespace gdfast {

bool leap_by_active_sets(Risk& risk, const Point& from, Point& to) {
  // Not tuned: it only limits what a leap that fails can cost.
  constexpr int kMostSteps = 10;
  to = from;
  double highest = 0;
  for (int steps = 0;; ++steps) {
    const Request request = metric_request(to.x, Gram::pooled);
    const Sums& sums = risk.sum(request);
    to.value = risk.penalise(sums, to.x, to.gradient);
    if (to.value < from.value * (1 - 1e-12)) return true;
    // After the first overshoot they come down, or else they wander.
    if (steps == 1) highest = to.value;
    if (steps == kMostSteps || (steps > 1 && !(to.value < highest))) return false;
    cholesky_metric(risk, request, sums, true)->apply(to.gradient);
    add_scaled(to.x, -1, to.gradient);
  }
}

}  // namespace gdfast
