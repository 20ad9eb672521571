// The part of an objective that has no gradient: sum(l1 |x|), and lower <= x <= upper.
#pragma once

#include <algorithm>
#include <cmath>

#include "types.hpp"

namespace gdfast {

struct Proximal {
  // One entry for each parameter, or empty if absent. `lower` and `upper` come together.
  Vector l1, lower, upper;

  bool penalised() const { return !l1.empty(); }
  bool bounded() const { return !lower.empty(); }
  bool active() const { return penalised() || bounded(); }

  double value(View x) const {
    double sum = 0;
    for (Index j = 0; j < std::ssize(l1); ++j) sum += l1[j] * std::abs(x[j]);
    return sum;
  }

  double project(Index j, double x) const {
    return bounded() ? std::clamp(x, lower[j], upper[j]) : x;
  }

  void project(Span x) const {
    for (Index j = 0; j < std::ssize(lower); ++j) x[j] = project(j, x[j]);
  }

  // The z that minimises (z - x)^2 / (2 step) plus this part, for parameter j.
  double apply(Index j, double x, double step) const {
    if (penalised()) x -= std::clamp(x, -step * l1[j], step * l1[j]);
    return project(j, x);
  }

  // Of the whole objective's subgradients in parameter j, the one nearest to zero.
  double least_slope(Index j, double x, double gradient) const {
    const double kink = penalised() ? l1[j] : 0;
    const double right = gradient + (x >= 0 ? kink : -kink),
                 left = gradient + (x > 0 ? kink : -kink);
    if (right < 0 && !(bounded() && x >= upper[j])) return right;
    if (left > 0 && !(bounded() && x <= lower[j])) return left;
    return 0;
  }
};

}  // namespace gdfast
