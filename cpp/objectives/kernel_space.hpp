// The quick way into the span of the rows: Cholesky's factor of their inner products.
#pragma once

#include "algebra/design.hpp"
#include "algebra/shifted_cholesky.hpp"
#include "objectives/risk.hpp"

namespace gdfast {

// The loss of `risk` over other features, of which the first `penalised` have an l2 of 1.
Risk rotated_risk(const Risk& risk, Dataset data, Index penalised);

// Gives the equivalent risk with a feature for each row. Beside a QR factorisation this takes less
// work and no copy of X, but squares the condition number. What rounding takes from the matrix, the
// factor's shift more than gives back, so the reduced minimum is a lower bound: where the restored
// point attains it, nothing was lost.
class KernelSpace {
 public:
  // Whether all features have a penalty, or none.
  static bool serves(const Risk& risk);

  explicit KernelSpace(const Risk& risk);

  // Whether the inner products were within the range of a double.
  bool finite() const { return factor_.least_pivot > 0; }

  Risk reduced() const;
  Vector reduce(View x) const;
  Vector restore(View reduced_x) const;

 private:
  Vector combine_rows(Vector reduced_coef) const;

  const Risk& risk_;
  const Design design_;
  const bool penalised_;
  Vector freedom_;  // the inverse of each feature's penalty
  ShiftedCholesky factor_;
  Dataset data_;
};

}  // namespace gdfast
