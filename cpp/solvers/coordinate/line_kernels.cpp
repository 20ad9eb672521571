#include "solvers/coordinate/line_kernels.hpp"

#include "kernels/simd.hpp"
#include "kernels/sparse_lines.hpp"

namespace gdfast {
namespace {

// Calls body(way, i, lanes, x) for each batch of a dense line, with `way` cycling below 4.
template <class Body>
GDFAST_INLINE void for_each_dense(const Matrix& X, Index line, double centre, Body&& body) {
  visit_values(X, [&](const auto* values) GDFAST_INLINE_LAMBDA {
    const auto* x = values + line * X.stride;
    const Index n = X.line_length();
    Index i = 0;
    for (; i + 4 * kWidth <= n; i += 4 * kWidth) {
      GDFAST_UNROLL
      for (int way = 0; way < 4; ++way) {
        prefetch(x + i + way * kWidth, 2048);
        body(way, i + way * kWidth, Whole{}, load(x + i + way * kWidth) - centre);
      }
    }
    for (; i < n; i += kWidth) {
      const Partial lanes(lesser(kWidth, n - i));
      body(0, i, lanes, lanes.load(x + i) - centre);
    }
  });
}

double dot(const Matrix& X, Index line, double centre, const double* v) {
  if (X.sparse()) {
    return visit_sparse(X, [&](const auto* values, const auto* indices, const auto* starts) {
      return sparse_dot(values, indices, starts[line], starts[line + 1], v);
    });
  }
  Batch sums[4] = {0.0, 0.0, 0.0, 0.0};
  for_each_dense(X, line, centre, [&](int way, Index i, auto lanes, Batch x) GDFAST_INLINE_LAMBDA {
    sums[way] = xsimd::fma(x, lanes.load(v + i), sums[way]);
  });
  return xsimd::reduce_add((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

void add(const Matrix& X, Index line, double centre, double factor, const double* weight,
         double* out) {
  if (X.sparse()) {
    return visit_sparse(X, [&](const auto* values, const auto* indices, const auto* starts) {
      const Index begin = starts[line], end = starts[line + 1];
      if (!weight) return sparse_add(values, indices, begin, end, factor, out);
      for_each_entry(begin, end, [&](int, Index p) GDFAST_INLINE_LAMBDA {
        out[indices[p]] += factor * values[p] * weight[indices[p]];
      });
    });
  }
  for_each_dense(X, line, centre, [&](int, Index i, auto lanes, Batch x) GDFAST_INLINE_LAMBDA {
    if (weight) x *= lanes.load(weight + i);
    lanes.store(out + i, xsimd::fma(x, Batch(factor), lanes.load(out + i)));
  });
}

LineSums sums(const Matrix& X, Index line, double centre, const double* slope,
              const double* curvature) {
  if (X.sparse()) {
    return visit_sparse(X, [&](const auto* values, const auto* indices, const auto* starts) {
      LineSums s[2];
      for_each_entry(starts[line], starts[line + 1], [&](int way, Index p) GDFAST_INLINE_LAMBDA {
        const double x = values[p];
        s[way % 2].linear += x * slope[indices[p]];
        s[way % 2].square += x * curvature[indices[p]] * x;
      });
      return LineSums{s[0].linear + s[1].linear, s[0].square + s[1].square};
    });
  }
  Batch linear[2] = {0.0, 0.0}, square[2] = {0.0, 0.0};
  for_each_dense(X, line, centre, [&](int way, Index i, auto lanes, Batch x) GDFAST_INLINE_LAMBDA {
    linear[way % 2] = xsimd::fma(x, lanes.load(slope + i), linear[way % 2]);
    square[way % 2] = xsimd::fma(x * lanes.load(curvature + i), x, square[way % 2]);
  });
  return {xsimd::reduce_add(linear[0] + linear[1]), xsimd::reduce_add(square[0] + square[1])};
}

void narrow(const Matrix& X, Index line, double centre, double factor, const double* weight,
            float* out) {
  visit_values(X, [&](const auto* values) {
    const auto* x = values + line * X.stride;
    for (Index i = 0, n = X.line_length(); i < n; ++i) {
      out[i] = static_cast<float>((x[i] - centre) * weight[i] * factor);
    }
  });
}

// Calls body(way, place, x) for each value of a line.
template <class Body>
GDFAST_INLINE void for_each_value(const Matrix& X, Index line, Body&& body) {
  if (X.sparse()) {
    return visit_sparse(X, [&](const auto* values, const auto* indices,
                               const auto* starts) GDFAST_INLINE_LAMBDA {
      for_each_entry(starts[line], starts[line + 1], [&](int way, Index p) GDFAST_INLINE_LAMBDA {
        body(way, indices[p], values[p]);
      });
    });
  }
  visit_values(X, [&](const auto* values) GDFAST_INLINE_LAMBDA {
    for_each_entry(0, X.line_length(), [&](int way, Index j) GDFAST_INLINE_LAMBDA {
      body(way, j, values[line * X.stride + j]);
    });
  });
}

double square(const Matrix& X, Index line, const double* weight) {
  if (weight) {
    double sums[4] = {};
    for_each_value(X, line, [&](int way, Index j, double x) GDFAST_INLINE_LAMBDA {
      sums[way] += weight[j] * x * x;
    });
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  const Index begin = X.sparse() ? X.start(line) : line * X.stride;
  const Index count = X.sparse() ? X.start(line + 1) - begin : X.line_length();
  Batch sum(0.0);
  visit_values(X, [&](const auto* values) GDFAST_INLINE_LAMBDA {
    for_each_batch(count, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
      const Batch x = lanes.load(values + begin + i);
      sum = xsimd::fma(x, x, sum);
    });
  });
  return xsimd::reduce_add(sum);
}

// Calls body(first, batches) for each strip of up to three batches of a table's width, where
// batches(f) calls f(v, lanes) for each batch v of the strip.
template <class Body>
GDFAST_INLINE void for_each_strip(Index width, Body&& body) {
  const auto strip = [&]<int V>(Index first) GDFAST_INLINE_LAMBDA {
    const Partial last(lesser(kWidth, width - first - (V - 1) * kWidth));
    body(first, [&](auto&& f) GDFAST_INLINE_LAMBDA {
      GDFAST_UNROLL
      for (int v = 0; v < V - 1; ++v) f(v, Whole{});
      f(V - 1, last);
    });
  };
  for (Index first = 0; first < width; first += 3 * kWidth) {
    const Index batches = ceil_div(width - first, kWidth);
    batches >= 3   ? strip.template operator()<3>(first)
    : batches == 2 ? strip.template operator()<2>(first)
                   : strip.template operator()<1>(first);
  }
}

void dot_table(const Matrix& X, Index line, const double* table, Index width, double* out) {
  for_each_strip(width, [&](Index first, auto batches) {
    Batch sums[3] = {0.0, 0.0, 0.0};
    for_each_value(X, line, [&](int, Index j, double x) GDFAST_INLINE_LAMBDA {
      batches([&](int v, auto lanes) GDFAST_INLINE_LAMBDA {
        sums[v] = xsimd::fma(Batch(x), lanes.load(table + j * width + first + v * kWidth), sums[v]);
      });
    });
    batches([&](int v, auto lanes)
                GDFAST_INLINE_LAMBDA { lanes.store(out + first + v * kWidth, sums[v]); });
  });
}

void add_table(const Matrix& X, Index line, const double* factors, const double* weight,
               Index width, double* table) {
  for_each_strip(width, [&](Index first, auto batches) {
    Batch own[3];
    batches([&](int v, auto lanes)
                GDFAST_INLINE_LAMBDA { own[v] = lanes.load(factors + first + v * kWidth); });
    for_each_value(X, line, [&](int, Index j, double x) GDFAST_INLINE_LAMBDA {
      const Batch share(weight ? x * weight[j] : x);
      batches([&](int v, auto lanes) GDFAST_INLINE_LAMBDA {
        double* target = table + j * width + first + v * kWidth;
        lanes.store(target, xsimd::fma(share, own[v], lanes.load(target)));
      });
    });
  });
}

}  // namespace

template <>
const LineKernels& kernel_table<LineKernels, kCompiledLevel>() {
  static constexpr LineKernels table{dot, add, sums, narrow, square, dot_table, add_table};
  return table;
}

}  // namespace gdfast
