// Products with CSR and CSC matrices. They are bound by scattered loads, so one build serves all.
#include <algorithm>

#include "kernels/products.hpp"
#include "kernels/sparse_lines.hpp"

namespace gdfast {
namespace {

// K vectors share each load of a value and its index. Rows overwrite the output and columns add to
// it.
template <bool Squared, int K>
void dot_lines(const Matrix& X, const double* in, Index in_stride, double* out, Index out_stride) {
  // Four sums in all, so that the additions overlap.
  constexpr int kWays = 4 / K;
  const bool overwrite = X.by_rows;
  visit_sparse(X, [&](const auto* values, const auto* indices, const auto* starts) {
    for (Index line = 0, count = X.lines(); line < count; ++line) {
      double sums[4] = {};
      for_each_entry(starts[line], starts[line + 1], [&](int way, Index p) {
        const double x = values[p];
        for (int k = 0; k < K; ++k) {
          sums[way % kWays * K + k] += (Squared ? x * x : x) * in[k * in_stride + indices[p]];
        }
      });
      if (K == 1) sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
      for (int k = 0; k < K; ++k) {
        double& target = out[k * out_stride + line];
        target = overwrite ? sums[k] : target + sums[k];
      }
    }
  });
}

template <bool Squared, int K>
void combine_lines(const Matrix& X, const double* in, Index in_stride, double* out,
                   Index out_stride) {
  visit_sparse(X, [&](const auto* values, const auto* indices, const auto* starts) {
    for (Index line = 0, count = X.lines(); line < count; ++line) {
      double factors[K];
      for (int k = 0; k < K; ++k) factors[k] = in[k * in_stride + line];
      for_each_entry(starts[line], starts[line + 1], [&](int, Index p) {
        const double x = Squared ? double{values[p]} * values[p] : values[p];
        double* target = out + indices[p];
        for (int k = 0; k < K; ++k) target[k * out_stride] += factors[k] * x;
      });
    }
  });
}

template <bool Transposed, bool Squared>
void product(const Matrix& X, const Operands& o) {
  const bool dots = X.by_rows != Transposed;
  for (Index k = 0; k < o.count && !dots && !Transposed; ++k) {
    std::fill_n(o.out + k * o.out_stride, X.rows, 0.0);
  }
  for (Index k = 0; k < o.count;) {
    const bool four = o.count - k >= 4;
    const auto kernel = dots ? (four ? dot_lines<Squared, 4> : dot_lines<Squared, 1>)
                             : (four ? combine_lines<Squared, 4> : combine_lines<Squared, 1>);
    kernel(X, o.in + k * o.in_stride, o.in_stride, o.out + k * o.out_stride, o.out_stride);
    k += four ? 4 : 1;
  }
}

void accumulate_gram(const Matrix& X, const GramOperands& o) {
  const Index stride = gram_stride(X.cols + o.ones + (o.extra != nullptr));
  visit_sparse(X, [&](const auto* values, const auto* indices, const auto* starts) {
    for (Index i = 0; i < X.rows; ++i) {
      if (o.weight[i] == 0) continue;
      const Index begin = starts[i];
      const auto add_row = [&](Index row, double factor, Index end) {
        double* target = o.gram + row * stride;
        sparse_add(values, indices, begin, end, factor, target);
        return target;
      };
      const Index end = starts[i + 1];
      for (Index p = begin; p < end; ++p) add_row(indices[p], o.weight[i] * values[p], p + 1);
      if (o.ones) add_row(X.cols, o.weight[i], end)[X.cols] += o.weight[i];
      if (o.extra) {
        const double factor = o.weight[i] * o.extra[i];
        double* target = add_row(X.cols + o.ones, factor, end);
        if (o.ones) target[X.cols] += factor;
        target[X.cols + o.ones] += factor * o.extra[i];
      }
    }
  });
}

}  // namespace

const ProductKernels sparse_products{product<false, false>, product<true, false>,
                                     product<true, true>};
const GramKernels sparse_gram{accumulate_gram};

}  // namespace gdfast
