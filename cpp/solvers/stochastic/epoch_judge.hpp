// Applies the stop rule and the test for a minimum after each epoch.
#pragma once

#include "kernels/vectors.hpp"
#include "objectives/risk.hpp"
#include "solvers/descent/gradient_descent.hpp"
#include "solvers/judge.hpp"

namespace gdfast {

class EpochJudge {
 public:
  EpochJudge(Objective& objective, StopRule stop, double tol);

  bool convex() const { return risk_ && risk_->loss.traits.convex; }

  double whole(const Point& point) const {
    return point.value + objective_.proximal.value(point.x);
  }

  // Returns a verdict if the run should end at `point`, which an epoch reached from `previous`.
  std::optional<Verdict> check(const Point& point, const Point* previous);
  Verdict conclude(const Point& point);

 private:
  std::optional<Verdict> far_verdict(const Point& point) const;

  Objective& objective_;
  Risk* risk_;
  StopRule stop_;
  double tol_;
  Index checks_ = 0;
  std::unique_ptr<Judge> judge_;
};

// A risk with the curvature that a preconditioner should assume near x.
Risk curved_model(Risk risk, View x);

inline bool is_finite(const Point& point) {
  return std::isfinite(point.value) && all_finite(point.gradient);
}

}  // namespace gdfast
