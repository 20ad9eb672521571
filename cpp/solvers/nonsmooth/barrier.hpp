// Mehrotra's predictor-corrector method on a sum of kinks, a linear term and an L2 penalty.
#pragma once

#include <functional>

#include "runtime/buffer.hpp"
#include "solvers/nonsmooth/barrier_kernels.hpp"
#include "solvers/nonsmooth/kinked_risk.hpp"
#include "solvers/nonsmooth/row_equations.hpp"

namespace gdfast {

// The L1 penalty is one more kink for a parameter, and so is each bound, with a slope that the rest
// of the risk cannot overcome.
class Barrier {
 public:
  // Works on the given `rows`, or on all if there are none. `held` is the gradient of the others,
  // which keep their slopes. A `hasty` path takes shortcuts that raw data may defeat.
  Barrier(const KinkedRisk& risk, const Assessment& start, std::span<const Index> rows, Vector held,
          bool hasty);

  // Returns false, and changes nothing, if no step can be computed. A `strict` step takes
  // pains to balance the gradient. NormalEquations explains `damping`.
  bool step(bool strict, double damping);

  // The sum of the complementary products, and the rest of the gap.
  double gap() const { return gap_; }
  PenaltyGap penalty_gap() const { return risk_.penalty_gap(point(), gradient_); }
  // The parameters, within their bounds.
  Vector point() const;
  // The same, with those that belong on a kink or a bound put exactly there.
  Vector solution() const;
  // Fills in the slopes of this object's rows, and the gradient.
  void write(Dual& dual) const;

 private:
  struct ParameterKink {
    Index j;
    Kink kink;
  };

  Index row(Index i) const { return rows_.empty() ? i : rows_[i]; }
  bool has_cheap_rows() const;
  void add_parameter_kinks();
  void place_on_central_path(const Assessment& start);
  void advance(double primal, double dual);
  // Adds up the kinks of each row.
  const double* by_row(const double* values, Vector& scratch) const;
  // Takes the force on the parameters, the rows' loads and whether to be strict.
  using Solver = std::function<Vector(View, const double*, bool)>;
  Solver solver_by_rows(const double* stiffness, Vector ridge);
  Solver solver_by_parameters(const double* stiffness, Vector ridge, bool strict, double damping);
  // The step in the parameters for the loads in d_slope; fills in the kinks' moves.
  Vector solve(const Solver& solver, bool strict);
  StepSums for_all_kinks(const std::function<StepSums(Index, Index)>& kernel) const;

  const KinkedRisk& risk_;
  const std::span<const Index> rows_;
  const Dataset copy_;
  const Design design_;
  const Index row_kinks_;
  std::vector<ParameterKink> parameter_kinks_;
  std::vector<Index> fixed_;  // parameters that the rows are too weak to move
  Index count_ = 0, exhausted_solves_ = 0;
  Buffer memory_;
  KinkArrays arrays_{};
  Vector x_, held_, gradient_, scratch_;
  const bool by_rows_;
  bool single_;
  RowGram row_gram_;
  double gap_ = 0, total_share_ = 0;
};

}  // namespace gdfast
