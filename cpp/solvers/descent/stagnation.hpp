// Ends a run with a line search that has nothing left to gain.
#pragma once

#include "kernels/vectors.hpp"
#include "objectives/objective.hpp"

namespace gdfast {

class Stagnation {
 public:
  Stagnation(double start, Index patience) : start_(start), value_(start), patience_(patience) {}

  // The rise that a line search may put down to rounding. It never leads above the start.
  double noise(double value) const {
    return std::clamp(start_ - value, 0.0, kRounding * std::abs(value));
  }

  // True after too many iterations that neither lowered the value nor halved the gradient.
  bool add(double value, View gradient) {
    ++idle_;
    if (value < value_ - kRounding * std::abs(value)) {
      value_ = value;
      slope_ = kInfinity;
      idle_ = 0;
    } else if (const double slope = max_abs(gradient); slope < slope_ / 2) {
      slope_ = slope;
      idle_ = 0;
    }
    return idle_ >= patience_;
  }

 private:
  static constexpr double kRounding = 8 * kEpsilon;

  double start_, value_, slope_ = kInfinity;
  Index patience_, idle_ = 0;
};

}  // namespace gdfast
