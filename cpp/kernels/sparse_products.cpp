// Products with CSR and CSC matrices. They are bound by scattered loads, so one build serves all.
#include <algorithm>

#include "kernels/products.hpp"

namespace gdfast {
namespace {

// Dot products with each line. Rows overwrite the output and columns add to it.
template <bool Squared>
void dot_lines(const Matrix& X, const double* in, double* out) {
  visit_sparse(X, [&](const auto* values, const auto* indices, const auto* starts) {
    const auto term = [&](Index p) {
      const double x = values[p];
      return (Squared ? x * x : x) * in[indices[p]];
    };
    for (Index line = 0; line < X.lines(); ++line) {
      const Index end = starts[line + 1];
      Index p = starts[line];
      double even = X.by_rows ? 0 : out[line], odd = 0;
      for (; p + 1 < end; p += 2) {
        even += term(p);
        odd += term(p + 1);
      }
      out[line] = even + odd + (p < end ? term(p) : 0);
    }
  });
}

template <bool Squared>
void combine_lines(const Matrix& X, const double* in, double* out) {
  visit_sparse(X, [&](const auto* values, const auto* indices, const auto* starts) {
    for (Index line = 0; line < X.lines(); ++line) {
      const double factor = in[line];
      for (Index p = starts[line], end = starts[line + 1]; p < end; ++p) {
        const double x = values[p];
        out[indices[p]] += factor * (Squared ? x * x : x);
      }
    }
  });
}

template <bool Transposed, bool Squared>
void product(const Matrix& X, const Operands& o) {
  for (Index k = 0; k < o.count; ++k) {
    const double* in = o.in + k * o.in_stride;
    double* out = o.out + k * o.out_stride;
    if (X.by_rows != Transposed) {
      dot_lines<Squared>(X, in, out);
    } else {
      if (!Transposed) std::fill_n(out, X.rows, 0.0);
      combine_lines<Squared>(X, in, out);
    }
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
        for (Index q = begin; q < end; ++q) target[indices[q]] += factor * values[q];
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
