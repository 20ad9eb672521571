// Targets that a constant is fitted to.
#pragma once

#include <algorithm>
#include <cmath>

#include "losses/loss.hpp"

namespace gdfast {

// The weighted sum of a loss and its derivatives, at the constant x.
struct Probe {
  double x = 0, value = 0, slope = 0, curvature = 0;
};

// A copy of the targets that count, which the methods reorder.
struct Targets {
  Vector values, weights;  // the weights are positive, or absent

  Index size() const { return std::ssize(values); }
  // Skips a target that is NaN or has no weight.
  void assign(Index count, const double* y, Index stride, const double* weight,
              Index weight_stride);

  double mean() const;
  double quantile(double level);
  // The median distance from the median, scaled to be the standard deviation of normal data. It is
  // positive even if most targets are equal.
  double robust_scale(double median);
  // Over the targets in [begin, end).
  Probe probe(const Loss& loss, double x, Index begin, Index end) const;

 private:
  Vector distances_, distance_weights_;
};

// A minimum downhill from x within [low, high], by Newton's method inside a bracket. The loss's
// parameter must be its threshold.
template <class Evaluate>
Probe descend_to_minimum(Evaluate at, double x, double low, double high, double threshold) {
  Probe point = at(x);
  double stride = threshold / 2;
  bool low_seen = false, high_seen = false;
  // Enough for the stride to double, and the bracket then to halve, across the range of doubles.
  for (int step = 0; step < 4200 && point.slope != 0; ++step) {
    (point.slope < 0 ? low : high) = point.x;
    (point.slope < 0 ? low_seen : high_seen) = true;
    const double newton =
        point.curvature > 0 ? -point.slope / point.curvature : -point.slope * kInfinity;
    x = point.x + std::clamp(newton, -stride, stride);
    if (x == point.x && std::abs(newton) <= stride) break;
    if (std::abs(newton) > stride) stride *= 2;
    const bool overshoots = point.slope < 0 ? high_seen && x >= high : low_seen && x <= low;
    x = overshoots ? low / 2 + high / 2 : std::clamp(x, low, high);
    if (low == high || (overshoots && (x == low || x == high))) break;
    // The error after a Newton step is about its square.
    if (std::abs(newton) < 1e-8 * threshold && x == point.x + newton && step > 0) {
      point.x = x;
      point.slope = 0;
      break;
    }
    point = at(x);
  }
  return point;
}

}  // namespace gdfast
