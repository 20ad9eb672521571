// One parameter of an objective with an L1 penalty and bounds.
#pragma once

#include "objectives/proximal.hpp"

namespace gdfast {

// A gradient that exceeds the penalty by less than this share is a tie, and leaves a zero exact.
inline constexpr double kTie = 1e-12;

inline double kink_of(const Proximal& part, Index j) { return part.penalised() ? part.l1[j] : 0; }

inline int finite_bounds(const Proximal& part, Index j) {
  return part.bounded() ? std::isfinite(part.lower[j]) + std::isfinite(part.upper[j]) : 0;
}

// Whether x is at neither a kink nor a bound.
inline bool is_free(const Proximal& part, Index j, double x) {
  if (x == 0 && kink_of(part, j) > 0) return false;
  return !part.bounded() || (x > part.lower[j] && x < part.upper[j]);
}

// Whether moving x would lower the objective.
inline bool wants_to_move(const Proximal& part, Index j, double x, double gradient) {
  return std::abs(part.least_slope(j, x, gradient)) > (x == 0 ? kTie * kink_of(part, j) : 0);
}

// The z that minimises gradient (z - x) + curvature (z - x)^2 / 2, plus the penalty.
inline double best_coordinate(const Proximal& part, Index j, double x, double gradient,
                              double curvature) {
  if (x == 0 && !wants_to_move(part, j, x, gradient)) return 0;
  if (curvature > kTiny) return part.apply(j, x - gradient / curvature, 1 / curvature);
  return kink_of(part, j) > std::abs(gradient) ? part.project(j, 0) : x;
}

// The change of the L1 penalty from x to z, without the cancellation of two sums.
inline double penalty_change(const Proximal& part, View x, View z, Index first = 0) {
  double change = 0;
  for (Index j = 0; j < std::ssize(x) && part.penalised(); ++j) {
    change += part.l1[first + j] * (std::abs(z[j]) - std::abs(x[j]));
  }
  return change;
}

}  // namespace gdfast
