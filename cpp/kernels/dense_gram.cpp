// The weighted Gram matrix of dense rows. Rows are centred, scaled by the root of their weight and
// packed as type P into strips one register wide; each pair of strips then gives a tile of the
// result. Only the sums over kGramRows rows are made in P.
#include "kernels/narrow_gram.hpp"

namespace gdfast {
namespace {

template <class P>
struct Strips {
  using Lanes = xsimd::batch<P>;
  static constexpr Index kColumns = Lanes::size;
  // One spare row keeps the strips out of each other's cache sets.
  static constexpr Index kSize = (kGramRows + 1) * kColumns;

  P* values;

  GDFAST_INLINE P* column(std::size_t j) const {
    return values + j / kColumns * kSize + j % kColumns;
  }
};

// Packs the rows in [begin, end) that have weight; returns how many.
template <class P, class T>
Index pack(const Matrix& X, const T* values, const GramOperands& o, Index begin, Index end,
           const Strips<P> strips) {
  const Index rows = end - begin;
  double roots[kGramRows], shifts[kGramRows];
  for_each_batch(rows, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
    store(roots + i, xsimd::sqrt(lanes.load(o.weight + begin + i)));
    store(shifts + i, o.row_centre ? lanes.load(o.row_centre + begin + i) : Batch(0.0));
  });
  // A row without weight goes to the spare place.
  Index place[kGramRows], packed = 0;
  for (Index i = 0; i < rows; ++i) {
    place[i] = (roots[i] != 0 ? packed : kGramRows) * strips.kColumns;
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
    const double* const centre = o.centre;
    for (Index i = 0; i < rows; ++i) {
      if (roots[i] == 0) continue;
      const T* row = values + (begin + i) * X.stride;
      const Batch root(roots[i]), shift(shifts[i]);
      const Strips<P> own{strips.values + place[i]};
      for (Index j = 0; j < whole; j += kWidth) {
        store(own.column(j), (load(row + j) - load(centre + j) - shift) * root);
      }
      if (rest > 0) store(own.column(whole), (last.load(row + whole) - last_centre - shift) * root);
    }
  } else {
    for (Index j = 0; j < X.cols; j += kWidth) {
      P* const target = strips.column(j);
      for_each_batch(rows, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
        Batch z[kWidth];
        GDFAST_UNROLL
        for (Index c = 0; c < kWidth; ++c) {
          const Index col = lesser(j + c, X.cols - 1);
          const Batch x = lanes.load(values + col * X.stride + begin + i);
          z[c] = (x - o.centre[col] - load(shifts + i)) * load(roots + i);
        }
        xsimd::transpose(z, z + kWidth);
        GDFAST_UNROLL
        for (Index r = 0; r < kWidth; ++r) {
          if (i + r < rows) store(target + place[i + r], z[r]);
        }
      });
    }
  }
  const auto clear = [&](Index col) {
    for (Index i = 0; i < rows; ++i) store(strips.column(col) + place[i], Batch(0.0));
  };
  const auto append = [&](Index col, const double* entries) {
    if (col % kWidth == 0) clear(col);
    for (Index i = 0; i < rows; ++i) {
      strips.column(col)[place[i]] = static_cast<P>(roots[i] * (entries ? entries[begin + i] : 1));
    }
  };
  if (o.ones && !ones_in_row) append(X.cols, nullptr);
  if (o.extra) append(X.cols + o.ones, o.extra);
  const Index written = round_up(X.cols + o.ones + (o.extra != nullptr), kWidth);
  if (written % strips.kColumns != 0) clear(written);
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

// Adds the products of kWidth columns from `left` with V strips from `right`, of which only the
// first `columns` are kept.
template <class P, int V>
void add_tile(const P* left, const P* right, Index rows, double* out, Index stride, Index columns,
              Upcoming& upcoming) {
  using Lanes = typename Strips<P>::Lanes;
  constexpr Index kColumns = Strips<P>::kColumns;
  Upcoming next = upcoming;
  Lanes sums[kWidth][V];
  GDFAST_UNROLL
  for (int r = 0; r < kWidth; ++r) {
    GDFAST_UNROLL
    for (int v = 0; v < V; ++v) sums[r][v] = P{0};
    GDFAST_UNROLL
    for (int c = 0; c < V * kColumns; c += 8) prefetch(out + r * stride + c);
  }
  for (Index i = 0; i < rows * kColumns; i += kColumns) {
    next.fetch();
    Lanes z[V];
    GDFAST_UNROLL
    for (int v = 0; v < V; ++v) z[v] = Lanes::load_aligned(right + v * Strips<P>::kSize + i);
    GDFAST_UNROLL
    for (int r = 0; r < kWidth; ++r) {
      const Lanes factor(left[i + r]);
      GDFAST_UNROLL
      for (int v = 0; v < V; ++v) sums[r][v] = xsimd::fma(factor, z[v], sums[r][v]);
    }
  }
  upcoming.fetched = next.fetched;
  GDFAST_UNROLL
  for (int r = 0; r < kWidth; ++r) {
    P totals[V * kColumns];
    GDFAST_UNROLL
    for (int v = 0; v < V; ++v) sums[r][v].store_unaligned(totals + v * kColumns);
    GDFAST_UNROLL
    for (int c = 0; c < V * kColumns; c += kWidth) {
      double* target = out + r * stride + c;
      if (kColumns == kWidth || c < columns) store(target, load(target) + load(totals + c));
    }
  }
}

template <class P>
void accumulate_as(const Matrix& X, const GramOperands& o) {
  constexpr Index kColumns = Strips<P>::kColumns;
  constexpr decltype(&add_tile<P, 1>) kTiles[] = {add_tile<P, 1>, add_tile<P, 2>, add_tile<P, 3>};
  const Index columns = X.cols + o.ones + (o.extra != nullptr), stride = gram_stride(columns);
  const Strips<P> strips{reinterpret_cast<P*>(o.scratch)};
  for (Index begin = 0; begin < X.rows; begin += kGramRows) {
    const Index rows = visit_values(X, [&](const auto* values) {
      return pack(X, values, o, begin, lesser(begin + kGramRows, X.rows), strips);
    });
    Upcoming upcoming =
        visit_values(X, [&](const auto* values) { return Upcoming(X, values, begin, o.ahead); });
    for (Index right = 0; right < columns && rows > 0; right += 3 * kColumns) {
      for (Index left = right; left < columns; left += kWidth) {
        kTiles[lesser((left - right) / kColumns, 2)](strips.column(left), strips.column(right),
                                                     rows, o.gram + left * stride + right, stride,
                                                     columns - right, upcoming);
      }
    }
  }
}

void accumulate_gram(const Matrix& X, const GramOperands& o) {
  const bool narrow = X.cols > 0 && X.cols <= kNarrowColumns && (!X.by_rows || X.stride == X.cols);
  if (narrow && !o.extra && !o.row_centre) return accumulate_narrow_gram(X, o);
  o.single ? accumulate_as<float>(X, o) : accumulate_as<double>(X, o);
}

}  // namespace

template <>
const GramKernels& kernel_table<GramKernels, kCompiledLevel>() {
  static constexpr GramKernels table{accumulate_gram};
  return table;
}

}  // namespace gdfast
