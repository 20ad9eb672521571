// Ends a run with a line search that has nothing left to gain.
#pragma once

#include "kernels/vectors.hpp"
#include "solvers/descent/function.hpp"

namespace gdfast {

class Stagnation {
 public:
  Stagnation(const Objective& objective, double start, Index patience)
      : function_(dynamic_cast<const Function*>(&objective)),
        start_(start),
        value_(start),
        patience_(patience) {}

  double rounding(double value) const {
    return 8 * (function_ ? function_->epsilon() : kEpsilon) * std::abs(value);
  }

  // The rise that a line search may put down to rounding. It never leads above the start.
  double noise(double value) const { return std::clamp(start_ - value, 0.0, rounding(value)); }

  // True after too many iterations that neither lowered the value nor halved the gradient.
  bool add(double value, View gradient) {
    ++idle_;
    if (value < value_ - rounding(value)) {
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
  const Function* function_;
  double start_, value_, slope_ = kInfinity;
  Index patience_, idle_ = 0;
};

}  // namespace gdfast
