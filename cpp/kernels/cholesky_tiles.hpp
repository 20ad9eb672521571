// The matrix product at the heart of a Cholesky factorisation.
#pragma once

#include "runtime/dispatch.hpp"
#include "types.hpp"

namespace gdfast {

struct CholeskyKernels {
  // A[i][j] -= sum(A[k][i] A[k][j]) over k in `panel`, for i in `rows` and j in `cols`; skips what
  // lies well under the diagonal. The ends of `rows` and `cols` are multiples of 8.
  struct Range {
    Index begin, end;
  };
  void (*update)(double* matrix, Index stride, Range panel, Range rows, Range cols);
};

}  // namespace gdfast
