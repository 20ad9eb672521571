// A light matrix Z with Z'Z close to the Hessian, for coordinate sweeps to read many times.
#pragma once

#include "solvers/coordinate/column_pass.hpp"

namespace gdfast {

// A row of Z is a row of X, 1 and the scale's lever, times the root of its curvature (for softmax,
// of its largest). It is held in single precision, and sparse rows of little curvature are sampled.
// That changes only how fast Newton steps converge, since their gradients stay exact.
class HessianRoot {
 public:
  // From the pass's last curvature. Rows under `lightness` times the mean are sampled.
  void build(const ColumnPass& pass, double lightness);

  Index rows() const { return Z_.rows; }
  Index stored() const { return stored_; }
  Index length(Index j) const {
    return Z_.sparse() && j < features_ ? Z_.start(2 * j + 1) - Z_.start(2 * j) : rows();
  }

  double dot(Index j, const double* v) const;
  // out += factor weight Z[:, j], where a null weight stands for ones.
  void add(Index j, double factor, const double* weight, double* out) const;

  // For each parameter: the diagonal of Z'Z, its entry with the intercept, and what the diagonal
  // lacks because a rare feature's rows were left out.
  Vector diagonal, coupling, shortfall;
  // Softmax, for the rows of Z: the probabilities, and the curvatures and the row's weight as
  // shares of what Z holds.
  Vector probability, curvature, weight;

 private:
  void choose_rows(const ColumnPass& pass, double lightness);
  void copy_columns(const ColumnPass& pass);
  void sum_columns(const ColumnPass& pass);

  const LineKernels& lines_ = kernels<LineKernels>();
  Index features_ = 0, stored_ = 0;
  Matrix Z_;      // if sparse, column j is line 2 j, and the odd lines are gaps
  Matrix extra_;  // the columns after the features
  Vector units_;  // by which the columns were divided, to suit single precision
  Vector roots_;  // for each row of X; zero if it is left out
  Vector extra_values_;
  std::vector<Index> kept_;  // the rows of X in Z
  Buffer values_, indices_, starts_, places_;
};

}  // namespace gdfast
