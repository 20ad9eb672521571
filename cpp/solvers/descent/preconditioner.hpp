// The metric in which gradient descent measures a risk. For a function it is the identity.
#pragma once

#include "solvers/smooth/metric.hpp"
#include "solvers/smooth/plan.hpp"

namespace gdfast {

// A model of the Hessian that is rebuilt at ever longer intervals. With an L1 penalty or bounds it
// is diagonal, since only then is the proximal step simple.
class Preconditioner {
 public:
  explicit Preconditioner(Objective& objective);

  // Rebuilds the model if that is due after so many moves; returns whether it did.
  bool refresh(const Point& point, Index moves);

  // v <- inv(H) v.
  void apply(Span v) const;
  // An entry of inv(H), with an L1 penalty or bounds.
  double diagonal(Index j) const { return inverse_.empty() ? 1 : inverse_[j]; }

 private:
  Stage affordable_stage(Index moves) const;

  Risk* risk_;
  Plan plan_;
  std::unique_ptr<Metric> metric_;
  Model model_ = Model::diagonal;
  Vector inverse_;
  Index due_ = 0;
  double damping_ = 0.1;
};

}  // namespace gdfast
