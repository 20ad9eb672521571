#include "solvers/stochastic/row_kernels.hpp"

#include "losses/registry.hpp"

namespace gdfast {
namespace {

constexpr Index kCacheLine = 64;

// The batch form has no branches, which a shuffled row would mispredict.
template <class L, bool kWithValue>
RowLoss row_loss_of(double parameter, double h, double y) {
  const Terms<Batch> terms = L{parameter}.at(Batch(h), Batch(y));
  return {terms.slope.first(), kWithValue ? terms.value.first() : 0};
}

RowLossFunction row_loss(int kind, bool with_value) {
  RowLossFunction function = nullptr;
  Registry::visit(kind, 1, [&]<class L>(L) {
    if constexpr (!std::is_same_v<L, Softmax>) {
      function = with_value ? row_loss_of<L, true> : row_loss_of<L, false>;
    }
  });
  return function;
}

GDFAST_INLINE void fetch_extras(const Dataset& data, Index row) {
  if (data.weight) prefetch(data.weight + row);
  if (data.offset) prefetch(data.offset + row);
}

// Always as many prefetches as a typical row needs, since a varying count would be mispredicted.
// The processor's own prefetcher takes over on a longer row.
GDFAST_INLINE void fetch_line(const void* array, Index begin, Index end, Index typical,
                              Index size) {
  const Index last = end * size - 1, bytes = lesser(typical * size + kCacheLine, 2048);
  for (Index byte = 0; byte < bytes; byte += kCacheLine) {
    prefetch(array, lesser(begin * size + byte, last));
  }
}

void fetch(const Dataset& data, const Draws& draws, Index i, Index row_length) {
  constexpr Index kAhead = 8;
  const Matrix& X = data.X;
  if (i + kAhead >= draws.known) return;
  const Index row = draws.rows[i + kAhead];
  if (!draws.targets) prefetch(data.y + row);
  fetch_extras(data, row);
  if (!X.sparse()) {
    return fetch_line(X.values, row * X.stride, row * X.stride + X.cols, X.cols, X.value_size());
  }
  const Index index_size = X.wide_indices ? 8 : 4, begin = X.start(row), end = X.start(row + 1);
  if (i + 2 * kAhead < draws.known) prefetch(X.starts, draws.rows[i + 2 * kAhead] * index_size);
  fetch_line(X.values, begin, end, row_length + row_length / 4, X.value_size());
  fetch_line(X.indices, begin, end, row_length + row_length / 4, index_size);
}

// The sum of the products of the pairs that term(j, lanes) returns, in four chains.
struct Factors {
  Batch a, b;
};

template <class Term>
GDFAST_INLINE double sum_of_products(Index n, Term&& term) {
  Batch sums[4] = {0.0, 0.0, 0.0, 0.0};
  const auto add = [&](Batch& sum, Index j, auto lanes) GDFAST_INLINE_LAMBDA {
    const Factors factors = term(j, lanes);
    sum = xsimd::fma(factors.a, factors.b, sum);
  };
  Index j = 0;
  for (; j + 4 * kWidth <= n; j += 4 * kWidth) {
    GDFAST_UNROLL
    for (int k = 0; k < 4; ++k) add(sums[k], j + k * kWidth, Whole{});
  }
  for (; j + kWidth <= n; j += kWidth) add(sums[0], j, Whole{});
  if (j < n) add(sums[1], j, Partial(n - j));
  return xsimd::reduce_add((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

double dot_row(const Matrix& X, Index row, const double* centre, const double* w) {
  return visit_values(X, [&](const auto* values) GDFAST_INLINE_LAMBDA {
    const auto* x = values + row * X.stride;
    return sum_of_products(X.cols, [&](Index j, auto lanes) GDFAST_INLINE_LAMBDA {
      return Factors{lanes.load(x + j) - lanes.load(centre + j), lanes.load(w + j)};
    });
  });
}

void add_row(const Matrix& X, Index row, const double* centre, double factor, double* w) {
  visit_values(X, [&](const auto* values) GDFAST_INLINE_LAMBDA {
    const auto* x = values + row * X.stride;
    for_each_batch(X.cols, [&](Index j, auto lanes) GDFAST_INLINE_LAMBDA {
      const Batch centred = lanes.load(x + j) - lanes.load(centre + j);
      lanes.store(w + j, xsimd::fma(Batch(factor), centred, lanes.load(w + j)));
    });
  });
}

// The drawn rows of a dense matrix.
template <class T>
struct DenseRows {
  const T* values;
  const Dataset& data;
  const Draws draws;
  const Index cols = data.X.cols, stride = data.X.stride;
  // Some 12 KB on their way hide the latency of memory.
  const Index ahead = 2 + lesser(14, 12288 / (kCacheLine + cols * static_cast<Index>(sizeof(T))));

  GDFAST_INLINE Index number(Index i) const { return draws.rows[lesser(i, draws.count - 1)]; }
  GDFAST_INLINE const T* at(Index i) const { return values + number(i) * stride; }

  // Returns the row that the sweep for draw i should prefetch.
  GDFAST_INLINE const T* fetch(Index i) const {
    // Touching several rows at once lets their page-table walks overlap.
    constexpr Index kGroup = 8;
    if (i % kGroup == 0) {
      for (Index k = 1; k <= kGroup; ++k) prefetch(at(i + ahead + k));
      prefetch(draws.rows + i, 1024);
      prefetch(draws.steps + i, 1024);
      prefetch(draws.targets + i, 1024);
    }
    fetch_extras(data, number(i + ahead));
    prefetch(at(i + ahead) + cols, -1);
    return at(i + ahead);
  }

  template <class U>
  GDFAST_INLINE double product(const T* x, const U* other) const {
    return sum_of_products(cols, [&](Index j, auto lanes) GDFAST_INLINE_LAMBDA {
      return Factors{lanes.load(x + j), lanes.load(other + j)};
    });
  }

  GDFAST_INLINE RowLoss loss(const DenseRun& r, Index i, double dot) const {
    const double shift = r.intercept + (data.offset ? data.offset[draws.rows[i]] : 0);
    return r.loss(r.parameter, dot + shift, draws.targets[i]);
  }

  // What the slope is multiplied by.
  GDFAST_INLINE double rate(const DenseRun& r, Index i) const {
    return -draws.steps[i] * (data.weight ? r.weight_factor * data.weight[draws.rows[i]] : 1);
  }
};

// Updates w <- decay w + move x. The next row's prediction is decay (w . next) + move (x . next),
// so no sweep has to wait for the latest slope: each applies the update before it.
template <class T>
void run_linear(const DenseRows<T> rows, DenseRun& state) {
  DenseRun r = state;  // a local copy cannot alias the stores
  const T* previous = rows.at(0);
  double dot = rows.product(previous, r.coef), decay = 1, move = 0;
  const auto catch_up = [&](Index j, auto lanes) GDFAST_INLINE_LAMBDA {
    const Batch w = xsimd::fma(Batch(move), lanes.load(previous + j), decay * load(r.coef + j));
    w.store_unaligned(r.coef + j);
    return w;
  };
  for (Index i = 0; i < rows.draws.count; ++i) {
    const T *x = rows.at(i), *next = rows.at(i + 1), *fetched = rows.fetch(i);
    const double slope = rows.loss(r, i, dot).slope;
    Batch with_w(0.0), with_x(0.0);
    for_each_batch(rows.cols, [&](Index j, auto lanes) GDFAST_INLINE_LAMBDA {
      prefetch(fetched + j);
      const Batch following = lanes.load(next + j);
      with_w = xsimd::fma(catch_up(j, lanes), following, with_w);
      with_x = xsimd::fma(lanes.load(x + j), following, with_x);
    });
    previous = x;
    move = slope * rows.rate(r, i);
    decay = decay_factor(rows.draws.steps[i], r.l2, r.scikit_rules);
    dot = decay * xsimd::reduce_add(with_w) + move * xsimd::reduce_add(with_x);
    if (r.fit_intercept) r.intercept += move;
  }
  for_each_batch(rows.cols, catch_up);
  state = r;
}

// One sweep makes a row's update, with all options, and predicts the next row.
template <class T>
void run_general(const DenseRows<T> rows, DenseRun& state) {
  DenseRun r = state;
  Batch squares(0.0);
  double dot = rows.product(rows.at(0), r.coef);
  for (Index i = 0; i < rows.draws.count; ++i) {
    const T *x = rows.at(i), *next = rows.at(i + 1), *fetched = rows.fetch(i);
    const double step = rows.draws.steps[i];
    RowLoss loss = rows.loss(r, i, dot);
    if (r.aggression != Aggression::none) {
      loss.slope = aggressive_slope(r.aggression, loss, rows.product(x, x), step);
    }
    const double move = loss.slope * rows.rate(r, i);
    const double decay = decay_factor(step, r.l2, r.scikit_rules);
    if (r.fit_intercept) r.intercept += move;
    if (r.sum) r.intercept_sum += r.intercept;
    r.objective_sum += loss.value;
    r.threshold = (r.hidden == r.coef ? 0 : decay * r.threshold) + step * r.l1;

    Batch row_squares(0.0);
    dot = sum_of_products(rows.cols, [&](Index j, auto lanes) GDFAST_INLINE_LAMBDA {
      prefetch(fetched + j);
      row_squares = xsimd::fma(load(r.coef + j), load(r.coef + j), row_squares);
      Batch w = xsimd::fma(Batch(move), lanes.load(x + j), decay * load(r.hidden + j));
      if (r.l1 > 0) {
        w.store_unaligned(r.hidden + j);
        w -= clamp(w, -r.threshold, r.threshold);
      }
      if (r.lower) {
        const Batch lower = lanes.load(r.lower + j), upper = lanes.load(r.upper + j);
        w = select(w < lower, lower, select(w > upper, upper, w));
      }
      if (r.sum) (load(r.sum + j) + w).store_unaligned(r.sum + j);
      w.store_unaligned(r.coef + j);
      return Factors{w, lanes.load(next + j)};
    });
    squares += row_squares;
  }
  if (r.tracked) r.objective_sum += r.l2 * xsimd::reduce_add(squares);
  state = r;
}

void run_dense(const Dataset& data, const Draws& draws, DenseRun& run) {
  const bool linear =
      run.l1 == 0 && !run.lower && !run.sum && !run.tracked && run.aggression == Aggression::none;
  visit_values(data.X, [&]<class T>(const T* values) GDFAST_INLINE_LAMBDA {
    const DenseRows<T> rows{values, data, draws};
    linear ? run_linear(rows, run) : run_general(rows, run);
  });
}

}  // namespace

template <>
const RowKernels& kernel_table<RowKernels, kCompiledLevel>() {
  static constexpr RowKernels table{row_loss, fetch, dot_row, add_row, run_dense};
  return table;
}

}  // namespace gdfast
