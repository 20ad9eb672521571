// X v on rows and X'v on columns are both dot products with the lines of X; the other two are both
// linear combinations of the lines. So two register-tiled loops serve either order.
#include <cstring>

#include "kernels/products.hpp"
#include "kernels/simd.hpp"

namespace gdfast {
namespace {

template <class T, bool ByRows, bool Squared>
struct Lines {
  static constexpr bool kByRows = ByRows;
  const T* values;
  Index count, length, stride;
  const double* centre;
  Lookahead ahead;
  int shift = ahead.half;  // fetching goes at 2^-shift of the pace of loading

  // Rows form one stream, and each column its own.
  GDFAST_INLINE void fetch_ahead(Index line, Index place) const {
    constexpr Index kSize = sizeof(T);

    prefetch_far(values, ahead.bytes + line * (stride * kSize >> (ByRows ? shift : 0)) +
                             (place * kSize >> shift));
  }

  // The centres of the columns at `place` of any row.
  template <class Lanes>
  GDFAST_INLINE Batch centres(Index place, Lanes lanes) const {
    return ByRows ? lanes.load(centre + place) : Batch(0.0);
  }

  template <class Lanes>
  GDFAST_INLINE Batch at(Index line, const T* address, Batch row_centres, Lanes lanes) const {
    const Batch x = lanes.load(address) - (ByRows ? row_centres : lanes.keep(Batch(centre[line])));
    return Squared ? x * x : x;
  }
};

// Adds the dot products of the lines with K vectors to the output, L lines at a time.
template <int L, int K, class Source>
void dot_tiles(const Source X, const double* in, Index in_stride, double* out, Index out_stride) {
  constexpr int kSums = round_up(L * K, kWidth);
  for (Index first = 0; first < X.count; first += L) {
    Index line[L];
    Batch sums[kSums];
    // The last line stands in for missing ones.
    GDFAST_UNROLL
    for (int l = 0; l < L; ++l) line[l] = lesser(first + l, X.count - 1);
    GDFAST_UNROLL
    for (int s = 0; s < kSums; ++s) sums[s] = 0.0;
    for_each_batch(X.length, [&](Index j, auto lanes) GDFAST_INLINE_LAMBDA {
      const Batch centres = X.centres(j, lanes);
      Batch x[L];
      GDFAST_UNROLL
      for (int l = 0; l < L; ++l) {
        const auto* address = X.values + line[l] * X.stride + j;
        X.fetch_ahead(line[l], j);
        x[l] = X.at(line[l], address, centres, lanes);
      }
      GDFAST_UNROLL
      for (int k = 0; k < K; ++k) {
        const Batch v = lanes.load(in + k * in_stride + j);
        GDFAST_UNROLL
        for (int l = 0; l < L; ++l) sums[k * L + l] = xsimd::fma(x[l], v, sums[k * L + l]);
      }
    });
    double totals[kSums];
    GDFAST_UNROLL
    for (int s = 0; s < kSums; s += kWidth) xsimd::haddp(sums + s).store_unaligned(totals + s);
    GDFAST_UNROLL
    for (int k = 0; k < K; ++k) {
      double* target = out + k * out_stride + first;
      const auto put = [&](Index l) { target[l] += totals[k * L + l]; };
      if (first + L <= X.count) {
        for (int l = 0; l < L; ++l) put(l);
      } else {
        for (Index l = 0; l < X.count - first; ++l) put(l);
      }
    }
  }
}

// Adds K combinations of lines [begin, end) to V batches of the output, from `place` on.
template <int V, int K, class Source>
GDFAST_INLINE void combine_tile(const Source& X, Index begin, Index end, Index place,
                                const double* in, Index in_stride, double* out, Index out_stride) {
  const Partial last(lesser(kWidth, X.length - place - (V - 1) * kWidth));
  const auto each = [&](auto&& body) GDFAST_INLINE_LAMBDA {
    GDFAST_UNROLL
    for (int v = 0; v < V - 1; ++v) body(v, place + v * kWidth, Whole{});
    body(V - 1, place + (V - 1) * kWidth, last);
  };
  // A narrow tile deals rows to several sums, so that the additions overlap. Columns keep one
  // order, or a prediction's bits would depend on its row's place.
  constexpr int kWays = Source::kByRows && K * V < 4 ? 4 / (K * V) : 1;
  Batch sums[kWays][K][V], centres[V];
  each([&](int v, Index j, auto lanes) GDFAST_INLINE_LAMBDA {
    centres[v] = X.centres(j, lanes);
    GDFAST_UNROLL
    for (int s = 0; s < kWays * K; ++s) sums[s / K][s % K][v] = 0.0;
  });
  const auto add_line = [&](int way, Index line) GDFAST_INLINE_LAMBDA {
    Batch x[V];
    each([&](int v, Index j, auto lanes) GDFAST_INLINE_LAMBDA {
      const auto* address = X.values + line * X.stride + j;
      X.fetch_ahead(line, j);
      x[v] = X.at(line, address, centres[v], lanes);
    });
    GDFAST_UNROLL
    for (int k = 0; k < K; ++k) {
      const Batch factor(in[k * in_stride + line]);
      GDFAST_UNROLL
      for (int v = 0; v < V; ++v) sums[way][k][v] = xsimd::fma(factor, x[v], sums[way][k][v]);
    }
  };
  Index line = begin;
  for (; kWays > 1 && line + kWays <= end; line += kWays) {
    GDFAST_UNROLL
    for (int way = 0; way < kWays; ++way) add_line(way, line + way);
  }
  for (; line < end; ++line) add_line(0, line);
  each([&](int v, Index j, auto lanes) GDFAST_INLINE_LAMBDA {
    GDFAST_UNROLL
    for (int k = 0; k < K; ++k) {
      GDFAST_UNROLL
      for (int way = 1; way < kWays; ++way) sums[0][k][v] += sums[way][k][v];
      double* target = out + k * out_stride + j;
      lanes.store(target, lanes.load(target) + sums[0][k][v]);
    }
  });
}

template <int V, int K, class Source>
void combine_from(const Source X, Index begin, Index end, Index place, const double* in,
                  Index in_stride, double* out, Index out_stride) {
  for (; place + (V - 1) * kWidth < X.length; place += V * kWidth) {
    combine_tile<V, K>(X, begin, end, place, in, in_stride, out, out_stride);
  }
  if constexpr (V > 1) {
    if (place < X.length) {
      combine_from<V / 2, K>(X, begin, end, place, in, in_stride, out, out_stride);
    }
  }
}

template <bool Dots, int K, class Source>
void apply_tiles(const Source& X, const double* in, Index in_stride, double* out,
                 Index out_stride) {
  // As many sums as the registers hold, beside the operands.
  constexpr int kTile = (K == 1 ? 8 : 4) * kRegisters / 32;
  if constexpr (Dots && K == 1) {
    dot_tiles<kTile, K>(X, in, in_stride, out, out_stride);
  } else if constexpr (Dots) {
    // Aligned pieces of the vectors, short enough to stay in the first-level cache.
    constexpr Index kPiece = 448;
    alignas(64) double pieces[K][kPiece];
    const Index length = round_up(ceil_div(X.length, 1 + X.length / kPiece), kWidth);
    for (Index first = 0; first < X.length; first += length) {
      Source part = X;
      part.values += first;
      part.length = lesser(length, X.length - first);
      if (Source::kByRows) part.centre += first;
      const Index skipped = first * sizeof(*X.values);
      part.ahead.bytes += (skipped >> X.shift) - skipped;
      for (int k = 0; k < K; ++k)
        std::memcpy(pieces[k], in + k * in_stride + first, part.length * sizeof(double));
      dot_tiles<kTile, K>(part, pieces[0], kPiece, out, out_stride);
    }
  } else {
    // Few long lines at a time, since each is a stream that the hardware prefetcher must follow.
    const Index group = Source::kByRows && X.stride < 4096 ? X.count : K == 1 ? 8 : 32;
    for (Index begin = 0; begin < X.count; begin += group) {
      combine_from<kTile, K>(X, begin, lesser(begin + group, X.count), 0, in, in_stride, out,
                             out_stride);
    }
  }
}

template <bool Dots, int K, class Source>
void apply_from(Source X, const Operands& o, Index k) {
  // The first two sweeps over a block share the fetching.
  const bool shared = k == 0 && o.count > K && X.ahead.bytes > 0 && Source::kByRows;
  X.shift += shared;
  for (; k + K <= o.count; k += K) {
    apply_tiles<Dots, K>(X, o.in + k * o.in_stride, o.in_stride, o.out + k * o.out_stride,
                         o.out_stride);
    const Index block = X.count * X.stride * sizeof(*X.values);
    X.ahead.bytes = shared && k == 0 ? X.ahead.bytes + (block >> X.shift) : 0;
  }
  if constexpr (K > 1) apply_from<Dots, (K + 1) / 2>(X, o, k);
}

template <bool Transposed, bool Squared>
void product(const Matrix& X, const Operands& o) {
  constexpr int kVectors = Squared ? 1 : 5;
  if (!Transposed) {
    for (Index k = 0; k < o.count; ++k) {
      for (Index i = 0; i < X.rows; ++i) o.out[k * o.out_stride + i] = 0;
    }
  }
  visit_values(X, [&]<class T>(const T* values) {
    if (X.by_rows) {
      const Lines<T, true, Squared> rows{values, X.rows, X.cols, X.stride, o.centre, o.ahead};
      apply_from<!Transposed, kVectors>(rows, o, 0);
    } else {
      const Lines<T, false, Squared> columns{values, X.cols, X.rows, X.stride, o.centre, o.ahead};
      apply_from<Transposed, kVectors>(columns, o, 0);
    }
  });
}

}  // namespace

template <>
const ProductKernels& kernel_table<ProductKernels, kCompiledLevel>() {
  static constexpr ProductKernels table{product<false, false>, product<true, false>,
                                        product<true, true>};
  return table;
}

}  // namespace gdfast
