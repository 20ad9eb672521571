// What stochastic methods do with one row at a time.
#pragma once

#include "data/dataset.hpp"
#include "losses/loss.hpp"
#include "runtime/dispatch.hpp"
#include "solvers/stochastic/sampler.hpp"

namespace gdfast {

struct RowLoss {
  double slope, value;
};

// A pointwise loss behind a pointer, so that no row loop is compiled for each loss.
using RowLossFunction = RowLoss (*)(double parameter, double h, double y);

// The passive-aggressive rules PA-I and PA-II (Crammer and others, 2006), for a loss with slopes
// of -1, 0 and 1. The step is their C.
enum class Aggression { none, capped, softened };

// The slope with which a plain step makes that rule's update. `square` is the row's squared norm.
GDFAST_INLINE double aggressive_slope(Aggression rule, RowLoss loss, double square, double step) {
  if (rule == Aggression::softened) return loss.slope * loss.value / (step * square + 0.5);
  if (square == 0) return 0;
  return loss.value < step * square ? loss.slope * loss.value / (step * square) : loss.slope;
}

// What L2 multiplies the coefficients by. With `floored` it never flips their signs.
GDFAST_INLINE double decay_factor(double step, double l2, bool floored) {
  const double decay = 1 - 2 * step * l2;
  return floored && decay < 0 ? 0 : decay;
}

// Single-row updates of one output with scalar penalties; see Recipe and Iterate.
struct DenseRun {
  RowLossFunction loss;
  double parameter, weight_factor, l2, l1;
  bool fit_intercept, scikit_rules, tracked;
  Aggression aggression;
  const double *lower, *upper;  // of the coefficients; null for none

  // Changed in place. The arrays are aligned, and padded with zeros to a multiple of 8.
  double* hidden;  // the same array as `coef`, unless the L1 penalty is cumulative
  double* coef;
  double* sum;  // null unless these updates are averaged
  double intercept, intercept_sum, threshold;
  double objective_sum;  // if tracked: loss plus L2 penalty before each update
};

struct RowKernels {
  // The value is left as zero unless it is asked for.
  RowLossFunction (*row_loss)(int kind, bool with_value);
  // Starts to load the rows that follow draw i at a distance.
  void (*fetch)(const Dataset&, const Draws&, Index i, Index row_length);
  // For a dense row less `centre`: its product with w, and w += factor times it.
  double (*dot)(const Matrix&, Index row, const double* centre, const double* w);
  void (*add)(const Matrix&, Index row, const double* centre, double factor, double* w);
  // The draws must have their steps and targets.
  void (*run_dense)(const Dataset&, const Draws&, DenseRun&);
};

}  // namespace gdfast
