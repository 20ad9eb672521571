// Bounds the distance of a smooth solver's point from the minimum.
#pragma once

#include "solvers/run.hpp"
#include "solvers/smooth/curvature.hpp"

namespace gdfast {

class GapBound {
 public:
  // It follows `point` and `curvature`. A `rough` bound is a mere guess, for finding a start.
  GapBound(Risk& risk, Curvature& curvature, const Point& point, double tol, bool rough);

  // Takes note that the risk's last pass was at the point.
  void moved();
  // Takes note of the largest change that the step to the point made to a curved prediction, or
  // infinity, and of the step's length as a multiple of the one proposed.
  void stepped(double change, double length);

  // `decrement` is that of the next step; `modelled` says that it is the metric's own, and `exact`
  // that conjugate gradients have found it for the true Hessian.
  void measure(double decrement, bool modelled, bool exact);
  // Spends passes on the reach of the next step, where the answer turns on it. Returns whether the
  // step runs to infinity.
  bool examine(View direction, double first_value);

  bool reached() const { return gap() <= target(); }
  // The point is all but there, and neither bound can show it.
  bool blind() const;
  bool has_penalty_bound() const { return proven_ < kInfinity; }
  // Whether there is a slope whose curvature, or whose risk, has underflowed or overflowed.
  bool out_of_range() const;
  // For a convex risk.
  Verdict verdict() const;

  // The decrease that is still acceptable.
  double target() const;
  double scale() const { return scale_; }  // the value with outliers capped
  double noise() const { return noise_; }  // the decrement that rounding alone can give
  double floor() const { return floor_; }  // the gap that counts as none
  double reach() const { return reach_; }  // of the last or the next step, in units of the loss's

 private:
  bool model_holds() const;
  double gap() const;
  double in_reaches(double change) const;
  double reach_of(Risk& rows, View step) const;

  Risk& risk_;
  Curvature& curvature_;
  const Point& point_;
  const double tol_;
  const bool rough_;
  double scale_ = 0, curved_size_ = 0, noise_ = 0, floor_ = 0, reach_;
  double decrement_ = kInfinity, local_ = kInfinity, proven_ = kInfinity;
};

}  // namespace gdfast
