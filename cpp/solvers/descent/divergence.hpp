// Tells from the values of a run with a given step that the step is too large.
#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/sentence.hpp"
#include "solvers/run.hpp"

namespace gdfast {

// Its tests use differences of values, so neither their scale nor an added constant matters.
class Divergence {
 public:
  // A step that decays can overshoot by any factor and still come back, so it gets more room.
  Divergence(double start, bool constant_step)
      : start_(start), last_(start), least_(start), growth_(constant_step ? 1e6 : 1e100) {}

  // Takes each iteration's finite value; returns true once the run is past hope.
  bool add(double value) {
    rises_ = value > last_ ? rises_ + 1 : 0;
    if (rises_ == 1) first_rise_ = value - last_;
    last_ = value;
    least_ = std::min(least_, value);
    // Explosive growth is not left to overflow in the user's code.
    const double needed = rises_ >= kRises ? growth_ : rises_ >= 2 ? 1e12 * growth_ : kInfinity;
    return value - start_ > needed * std::max(first_rise_, start_ - least_);
  }

  // Whether a run that ends here, short of a minimum or by an overflow, was moving away.
  bool rising() const { return rises_ >= 2 && last_ > start_; }

  Verdict verdict(Index iterations) const {
    return {Status::diverged, sentence("The value grew from ", start_, " to ", last_, " in ",
                                       iterations, " iterations: the step is too large.")};
  }

 private:
  static constexpr Index kRises = 4;  // in a row, so that one bad batch does not end a run

  double start_, last_, least_, growth_, first_rise_ = 0;
  Index rises_ = 0;
};

}  // namespace gdfast
