// Minimises a smooth risk with an L1 penalty or bounds, on the features that may be non-zero.
#pragma once

#include "solvers/coordinate/column_pass.hpp"
#include "solvers/coordinate/proximal_newton.hpp"
#include "solvers/coordinate/subproblem.hpp"

namespace gdfast {

// It keeps its working set, Gram matrix and factor, so that a path of penalties shares them.
class WorkingSetSolver {
 public:
  // `solves` is how many are planned. With `secant`, or where there is no other way, the steps are
  // quasi-Newton steps on all features.
  WorkingSetSolver(const Risk& risk, Index solves, bool secant = false);
  WorkingSetSolver(const WorkingSetSolver&) = delete;

  // One of each for every parameter; `l1` may be empty.
  void set_penalties(Vector l1, Vector l2);

  // From x0 in the user's coordinates, or from the last solution if it is empty.
  Outcome solve(Vector x0, const Settings& settings);

  Index size() const { return risk_.size(); }
  bool started() const { return part_.has_value(); }

 private:
  Verdict descend(Run& run);
  void extrapolate();
  void update_gradient();
  // Returns the number of features outside the working set that should not be zero, and if there
  // are any, chooses a new set. With `grow` it includes the old one.
  Index revise_working_set(bool grow);
  std::vector<Index> support() const;
  void work_on(std::vector<Index> features);
  Verdict judge_locally(double tol);
  GramCost cost_of_gram(std::span<const Index> features) const;
  bool works_on_all() const;

  Risk risk_;
  bool secant_, takes_all_ = false;
  std::optional<ColumnStore> store_;
  HessianRoot root_;
  std::optional<ColumnPass> columns_;  // if X is stored by columns
  std::optional<Subproblem> part_;
  Point point_;
  NewtonState newton_;  // on the subproblem
  // The solution before the last, and the next step of the penalties as a share of the last.
  Vector earlier_x_;
  double penalty_step_ = 0, step_ratio_ = 0;
  Vector passed_x_;  // where the loss's gradient was last summed
  Sums passed_;

  // What the last iterative model needed, and what the present one has used.
  double sweeps_needed_ = 5, sweeps_used_ = 0;
};

}  // namespace gdfast
