// Products of a block of X with a few vectors, in any layout, on the calling thread.
#pragma once

#include "data/matrix.hpp"
#include "runtime/dispatch.hpp"

namespace gdfast {

// What a kernel asks memory for while it computes on a dense block.
struct Lookahead {
  Index bytes = 0;    // the distance to a later block of the same shape
  bool half = false;  // fetch at half the pace, which covers the first half of each stream
};

// `count` vectors in and as many out, each a stride after the one before.
struct Operands {
  const double* in;
  Index in_stride;
  double* out;
  Index out_stride;
  Index count = 1;
  // Dense only: subtracted from each column as it is loaded. Never null for a dense matrix.
  const double* centre = nullptr;
  Lookahead ahead{};
};

// A Gram matrix's rows are padded to a multiple of the widest SIMD batch.
GDFAST_INLINE constexpr Index gram_stride(Index size) { return round_up(size, 8); }

// Dense rows are packed this many at a time: three strips of them then stay in a 32 KB cache.
inline constexpr Index kGramRows = 128;

struct GramOperands {
  const double* weight;  // for each row, not negative
  const double* centre;
  bool ones;            // append a column of ones
  const double* extra;  // if not null, append this column after that
  double* gram;         // the lower triangle, with rows gram_stride(columns) apart
  double* scratch;      // dense only: gram_stride(columns) * (kGramRows + 1) aligned values
  Index ahead = 0;      // as in Lookahead
  // Dense only: whether to multiply in single precision, and what to subtract from each row.
  bool single = false;
  const double* row_centre = nullptr;
};

struct ProductKernels {
  // out = X in.
  void (*multiply)(const Matrix& X, const Operands&);
  // out += X' in.
  void (*accumulate)(const Matrix& X, const Operands&);
  // out += (X * X)' in, with X squared entry by entry.
  void (*accumulate_squares)(const Matrix& X, const Operands&);
};

// gram += Z' diag(weight) Z, where Z is X with the appended columns. Not for CSC.
struct GramKernels {
  void (*accumulate)(const Matrix& X, const GramOperands&);
};

extern const ProductKernels sparse_products;
extern const GramKernels sparse_gram;

inline const ProductKernels& products_for(const Matrix& X) {
  return X.sparse() ? sparse_products : kernels<ProductKernels>();
}

inline const GramKernels& gram_for(const Matrix& X) {
  return X.sparse() ? sparse_gram : kernels<GramKernels>();
}

}  // namespace gdfast
