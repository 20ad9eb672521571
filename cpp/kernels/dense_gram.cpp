// The weighted Gram matrix of dense rows. Rows are centred, scaled by the root of their weight and
// packed into strips of kWidth columns; each pair of strips then gives a tile of the result.
#include "kernels/products.hpp"
#include "kernels/simd.hpp"

namespace gdfast {
namespace {

// One spare row keeps the strips out of each other's cache sets.
constexpr Index kStrip = (kGramRows + 1) * kWidth;

// Packs the rows in [begin, end) that have weight; returns how many.
template <class T>
Index pack(const Matrix& X, const T* values, const GramOperands& o, Index begin, Index end) {
  const Index rows = end - begin;
  double roots[kGramRows];
  for_each_batch(rows, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
    xsimd::sqrt(lanes.load(o.weight + begin + i)).store_unaligned(roots + i);
  });
  // A row without weight goes to the spare place.
  Index place[kGramRows], packed = 0;
  for (Index i = 0; i < rows; ++i) {
    place[i] = (roots[i] != 0 ? packed : kGramRows) * kWidth;
    packed += roots[i] != 0;
  }
  // A row's last batch loads zeros past its end, so a centre of -1 there appends the one.
  const Index whole = X.cols / kWidth * kWidth, rest = X.cols - whole;
  const bool ones_in_row = X.by_rows && rest > 0;
  if (X.by_rows) {
    const Partial last(rest > 0 ? rest : 1);
    double last_centres[kWidth] = {};
    for (Index c = 0; c < rest; ++c) last_centres[c] = o.centre[whole + c];
    if (o.ones) last_centres[rest] = -1;
    const Batch last_centre = load(last_centres);
    double* const scratch = o.scratch;
    const double* const centre = o.centre;
    for (Index i = 0; i < rows; ++i) {
      if (roots[i] == 0) continue;
      const T* row = values + (begin + i) * X.stride;
      const Batch root(roots[i]);
      double* target = scratch + place[i];
      for (Index j = 0; j < whole; j += kWidth, target += kStrip) {
        ((load(row + j) - load(centre + j)) * root).store_aligned(target);
      }
      if (rest > 0) ((last.load(row + whole) - last_centre) * root).store_aligned(target);
    }
  } else {
    for (Index j = 0; j < X.cols; j += kWidth) {
      for_each_batch(rows, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
        Batch z[kWidth];
        GDFAST_UNROLL
        for (Index c = 0; c < kWidth; ++c) {
          const Index col = lesser(j + c, X.cols - 1);
          z[c] =
              (lanes.load(values + col * X.stride + begin + i) - o.centre[col]) * load(roots + i);
        }
        xsimd::transpose(z, z + kWidth);
        GDFAST_UNROLL
        for (Index r = 0; r < kWidth; ++r) {
          if (i + r < rows) z[r].store_aligned(o.scratch + j / kWidth * kStrip + place[i + r]);
        }
      });
    }
  }
  const auto append = [&](Index col, const double* entries) {
    double* strip = o.scratch + col / kWidth * kStrip;
    for (Index i = 0; i < rows; ++i) {
      if (col % kWidth == 0) Batch(0.0).store_aligned(strip + place[i]);
      strip[place[i] + col % kWidth] = entries ? roots[i] * entries[begin + i] : roots[i];
    }
  };
  if (o.ones && !ones_in_row) append(X.cols, nullptr);
  if (o.extra) append(X.cols + o.ones, o.extra);
  return packed;
}

// The next rows, as runs of cache lines. The arithmetic hides their fetching: a line for each step.
struct Upcoming {
  const void* start;
  int run_shift;  // the base-2 logarithm of the lines in a run
  Index run_stride, lines, fetched = 0;

  template <class T>
  Upcoming(const Matrix& X, const T* values, Index begin, Index ahead)
      : start(beyond(values + begin * (X.by_rows ? X.stride : 1), ahead)),
        run_shift(sizeof(T) == 8 ? 4 : 3),
        run_stride((X.by_rows ? kGramRows : X.stride) * sizeof(T)),
        lines(X.cols << run_shift) {
    static_assert(kGramRows * 8 == 64 << 4);
  }

  GDFAST_INLINE void fetch() {
    if (fetched == lines) return;
    prefetch_far(start,
                 (fetched >> run_shift) * run_stride + (fetched & ((1 << run_shift) - 1)) * 64);
    ++fetched;
  }
};

// Adds the products of strip `left` with V strips from `right` on.
template <int V>
void add_tile(const double* left, const double* right, Index rows, double* out, Index stride,
              Upcoming& upcoming) {
  Upcoming next = upcoming;
  Batch sums[kWidth][V];
  GDFAST_UNROLL
  for (int r = 0; r < kWidth; ++r) {
    GDFAST_UNROLL
    for (int v = 0; v < V; ++v) {
      sums[r][v] = 0.0;
      prefetch(out + r * stride + v * kWidth);
    }
  }
  for (Index i = 0; i < rows * kWidth; i += kWidth) {
    next.fetch();
    Batch z[V];
    GDFAST_UNROLL
    for (int v = 0; v < V; ++v) z[v] = Batch::load_aligned(right + v * kStrip + i);
    GDFAST_UNROLL
    for (int r = 0; r < kWidth; ++r) {
      const Batch factor(left[i + r]);
      GDFAST_UNROLL
      for (int v = 0; v < V; ++v) sums[r][v] = xsimd::fma(factor, z[v], sums[r][v]);
    }
  }
  upcoming.fetched = next.fetched;
  GDFAST_UNROLL
  for (int r = 0; r < kWidth; ++r) {
    GDFAST_UNROLL
    for (int v = 0; v < V; ++v) {
      double* target = out + r * stride + v * kWidth;
      (load(target) + sums[r][v]).store_unaligned(target);
    }
  }
}

void accumulate_gram(const Matrix& X, const GramOperands& o) {
  const Index columns = X.cols + o.ones + (o.extra != nullptr);
  const Index strips = ceil_div(columns, kWidth), stride = gram_stride(columns);
  constexpr decltype(&add_tile<1>) kTiles[] = {add_tile<1>, add_tile<2>, add_tile<3>};
  for (Index begin = 0; begin < X.rows; begin += kGramRows) {
    const Index rows = visit_values(X, [&](const auto* values) {
      return pack(X, values, o, begin, lesser(begin + kGramRows, X.rows));
    });
    Upcoming upcoming =
        visit_values(X, [&](const auto* values) { return Upcoming(X, values, begin, o.ahead); });
    for (Index right = 0; right < strips && rows > 0; right += 3) {
      for (Index left = right; left < strips; ++left) {
        kTiles[lesser(left - right, 2)](o.scratch + left * kStrip, o.scratch + right * kStrip, rows,
                                        o.gram + (left * stride + right) * kWidth, stride,
                                        upcoming);
      }
    }
  }
}

}  // namespace

template <>
const GramKernels& kernel_table<GramKernels, kCompiledLevel>() {
  static constexpr GramKernels table{accumulate_gram};
  return table;
}

}  // namespace gdfast
