// A pass over X stored by columns that keeps each row's terms, and skips zero coefficients.
#pragma once

#include "objectives/risk.hpp"
#include "solvers/coordinate/line_kernels.hpp"

namespace gdfast {

class ColumnPass {
 public:
  explicit ColumnPass(Risk& risk);

  // Fills `sums` as Risk::sum does: the value, the gradient and, with `curved`, the Hessian's
  // diagonal and its coupling with the intercept.
  void run(View x, bool curved, double damping);

  double centre(Index j) const { return risk_.centre.empty() ? 0 : risk_.centre[j]; }

  Sums sums;
  // Outputs x rows, as in LossBlock but with weights that sum to one.
  Vector slope, curvature, lever;
  Vector weight;

 private:
  void predict(View x);
  void apply_loss(View x, bool curved, double damping);
  void accumulate(bool curved);

  Risk& risk_;
  const Dataset& data_;
  const LineKernels& lines_ = kernels<LineKernels>();
  Vector dots_;
};

}  // namespace gdfast
