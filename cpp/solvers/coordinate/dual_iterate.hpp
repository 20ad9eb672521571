// The variables of dual coordinate ascent, and its two sweeps over the rows.
#pragma once

#include "objectives/risk.hpp"
#include "runtime/buffer.hpp"
#include "runtime/random.hpp"
#include "solvers/coordinate/dual_rows.hpp"

namespace gdfast {

// Large problems run in two lanes. Each takes half of the rows and its own table, to which it adds
// every step twice, to stand for the other lane's; the tables are then averaged. That is CoCoA+ (Ma
// and others, 2015) over-relaxed by up to 2, which is the most that is sure to converge.
//
// An intercept is a feature whose penalty is centred anew on its value after each epoch: the method
// of multipliers for the constraint that the slopes sum to zero.
class DualIterate {
 public:
  // Only the intercepts of x0 are used.
  DualIterate(const Risk& risk, View x0, std::uint64_t seed);

  // One step for each row that is awake, in random order. `bulk` includes the penalty and sleepers.
  DualSums epoch();
  // Exact sums, with the penalty. Wakes the rows that need it. May keep the gradient for point().
  DualSums audit(bool with_gradient);

  Vector x() const { return untabled(table(0)); }
  // Once, after an audit with the gradient.
  Point point() const;

  // The share of the rows that the next epoch will visit.
  double awake_share() const { return static_cast<double>(awake_.size()) / live_rows_; }
  // The mean of curvature times reach, with which the number of epochs grows.
  double stiffness() const { return stiffness_; }

 private:
  double* table(Index lane) const { return tables_ + lane * table_size_; }
  DualRow& row(Index i) const;
  Vector untabled(const double* table) const;
  void fill_records();
  void calibrate();
  void draw_order();
  void merge_tables();
  double intercept_gap() const;

  const Risk& risk_;
  const DualKernels& kernels_ = kernels<DualKernels>();
  DualProblem problem_;
  Index line_, table_size_, lanes_, live_rows_ = 0, epochs_ = 0;
  Buffer record_buffer_, table_buffer_;
  double *tables_, *spare_tables_;  // the second also take an audit's gradient
  Vector freedoms_;
  // For each intercept: its distance from the centre of its penalty, and that centre.
  Vector stretch_, centre_;
  std::vector<float> slack_;
  std::vector<Index> awake_, order_;
  Random random_;
  double penalty_ = 0, value_ = 0, sleeping_bulk_ = 0, margin_ = kInfinity, stiffness_ = 0;
};

}  // namespace gdfast
