// A Cholesky factorisation on the thread pool. LAPACK's leaves its own threads spinning, which
// halves the speed of the passes in between.
#pragma once

#include "runtime/dispatch.hpp"
#include "types.hpp"

namespace gdfast {

// A = R'R, in place in the upper triangle of n rows. Entries under the diagonal are spoilt, and the
// storage must be padded with finite values to a multiple of 8 rows and columns. False unless A is
// positive definite.
bool upper_cholesky(double* matrix, Index n, Index stride);

struct CholeskyKernels {
  // A[i][j] -= sum(A[k][i] A[k][j]) over k in `panel`, for i in `rows` and j in `cols`; skips what
  // lies well under the diagonal. The ends of `rows` and `cols` are multiples of 8.
  struct Range {
    Index begin, end;
  };
  void (*update)(double* matrix, Index stride, Range panel, Range rows, Range cols);
};

}  // namespace gdfast
