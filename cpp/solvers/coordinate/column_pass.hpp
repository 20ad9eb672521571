// A pass over columns that keeps each row's terms, and skips zero coefficients.
#pragma once

#include "data/columns.hpp"
#include "objectives/risk.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"
#include "solvers/coordinate/line_kernels.hpp"

namespace gdfast {

class ColumnPass {
 public:
  // The columns stand in for the risk's X.
  ColumnPass(Risk& risk, Columns columns);

  // Fills `sums` as Risk::sum does: the value, the gradient and, with `curved`, the Hessian's
  // diagonal for the features.
  void run(View x, bool curved, double damping);

  double centre(Index j) const { return risk.centre.empty() ? 0 : risk.centre[j]; }

  // Calls task(j) for each column, on the thread pool.
  template <class Task>
  void for_each_column(Task task) const {
    parallel_for(std::ssize(cuts_) - 1, [&](Index part) {
      if (part > 0) poll_interrupt();
      for (Index j = cuts_[part]; j < cuts_[part + 1]; ++j) task(j);
    });
  }

  Risk& risk;
  const Columns columns;
  Index stored = 0;
  Sums sums;
  // Outputs x rows, as in LossBlock but with weights that sum to one.
  Vector slope, curvature, lever;
  Vector weight;

 private:
  void predict(View x);
  void apply_loss(View x, bool curved, double damping);

  const Dataset& data_;
  const LineKernels& lines_ = kernels<LineKernels>();
  std::vector<Index> cuts_;  // between runs of columns that make a task
  Vector dots_;
};

}  // namespace gdfast
