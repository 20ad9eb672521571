// A register runs down a column here, where a tile would leave most of its lanes empty.
#include "kernels/narrow_gram.hpp"

namespace gdfast {
namespace {

// Columns are `stride` apart. The last column of `sums` is that of the ones.
template <int C, class T>
GDFAST_INLINE void add_columns(const T* values, Index stride, Index rows, const double* weight,
                               const double* centre, Batch (&sums)[C + 1][C + 1]) {
  for_each_batch(rows, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
    const Batch share = lanes.load(weight + i);
    Batch x[C];
    GDFAST_UNROLL
    for (int a = 0; a < C; ++a) {
      x[a] = lanes.load(values + a * stride + i) - centre[a];
      const Batch weighted = share * x[a];
      sums[C][a] += weighted;
      GDFAST_UNROLL
      for (int b = 0; b <= a; ++b) sums[a][b] = xsimd::fma(weighted, x[b], sums[a][b]);
    }
    sums[C][C] += share;
  });
}

template <int C, class T>
void accumulate(const Matrix& X, const T* values, const GramOperands& o) {
  Batch sums[C + 1][C + 1];
  GDFAST_UNROLL
  for (int s = 0; s < (C + 1) * (C + 1); ++s) sums[s / (C + 1)][s % (C + 1)] = 0.0;
  for (Index begin = 0; begin < X.rows; begin += kGramRows) {
    const Index rows = lesser(kGramRows, X.rows - begin);
    const T* block = values + begin * (X.by_rows ? C : 1);
    for (int a = 0; a < C; ++a) {
      const T* run = block + a * (X.by_rows ? kGramRows : X.stride);
      for (Index i = 0; i < rows; i += 64 / sizeof(T)) prefetch_far(run + i, o.ahead);
    }
    T turned[C][kGramRows];
    if (X.by_rows) {
      for (Index i = 0; i < rows; ++i) {
        for (int a = 0; a < C; ++a) turned[a][i] = block[i * C + a];
      }
    }
    add_columns<C>(X.by_rows ? turned[0] : block, X.by_rows ? kGramRows : X.stride, rows,
                   o.weight + begin, o.centre, sums);
  }
  GDFAST_UNROLL
  for (int a = 0; a <= C; ++a) {
    GDFAST_UNROLL
    for (int b = 0; b <= a; ++b) {
      if (a < C || o.ones) o.gram[a * gram_stride(C + 1) + b] += xsimd::reduce_add(sums[a][b]);
    }
  }
}

template <int C, class T>
void accumulate_up_to(const Matrix& X, const T* values, const GramOperands& o) {
  if (X.cols == C) return accumulate<C>(X, values, o);
  if constexpr (C > 1) accumulate_up_to<C - 1>(X, values, o);
}

}  // namespace

inline namespace GDFAST_LEVEL {

void accumulate_narrow_gram(const Matrix& X, const GramOperands& o) {
  visit_values(X, [&](const auto* values) { accumulate_up_to<kNarrowColumns>(X, values, o); });
}

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
