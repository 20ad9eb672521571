// Operations on one line of X (a column or a row, as it is stored), for coordinate methods.
#pragma once

#include "data/matrix.hpp"
#include "runtime/dispatch.hpp"

namespace gdfast {

// Sums over a line x: of slope x and of curvature x^2.
struct LineSums {
  double linear = 0, square = 0;
};

// `centre` is subtracted from a dense line, and ignored for a sparse one.
struct LineKernels {
  double (*dot)(const Matrix& X, Index line, double centre, const double* v);
  // out += factor weight x, where a null weight stands for ones.
  void (*add)(const Matrix& X, Index line, double centre, double factor, const double* weight,
              double* out);
  LineSums (*sums)(const Matrix& X, Index line, double centre, const double* slope,
                   const double* curvature);
  // out = factor weight x, for a dense line.
  void (*narrow)(const Matrix& X, Index line, double centre, double factor, const double* weight,
                 float* out);
  // sum(weight x^2).
  double (*square)(const Matrix& X, Index line, const double* weight);
  // `dot` and `add` for `width` vectors at once, which are the columns of a row-major table.
  void (*dot_table)(const Matrix& X, Index line, const double* table, Index width, double* out);
  void (*add_table)(const Matrix& X, Index line, const double* factors, const double* weight,
                    Index width, double* table);
};

}  // namespace gdfast
