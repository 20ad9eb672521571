// The equations of NormalEquations, solved for the rows' slopes. With more parameters than rows
// this is the smaller system, and the only one that keeps the digits of a faint penalty.
#pragma once

#include "algebra/design.hpp"
#include "algebra/shifted_cholesky.hpp"

namespace gdfast {

// A C A' without the intercept, which a constant ridge leaves the same from step to step.
struct RowGram {
  Vector compliance, matrix;
};

class RowEquations {
 public:
  // The design and the weights must outlive this object.
  RowEquations(const Design& design, const double* weight, View ridge, View column_size,
               RowGram& last);

  // The moves come from the slopes, and equal A x + lag as nearly as rounding allows.
  Vector solve(View force, const double* loads, View lag, double* moves) const;

 private:
  const Design& design_;
  const double* weight_;
  Vector compliance_;  // the inverse of the ridge
  ShiftedCholesky factor_;
};

}  // namespace gdfast
