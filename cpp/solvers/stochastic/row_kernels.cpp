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

// The processor's own prefetcher takes over on a longer line.
GDFAST_INLINE void fetch_line(const void* array, Index begin, Index end, Index item_size) {
  const Index last = lesser(end * item_size, begin * item_size + 2048) - 1;
  for (Index byte = begin * item_size; byte < last; byte += kCacheLine) prefetch(array, byte);
  prefetch(array, last);
}

void fetch(const Dataset& data, const Draws& draws, Index i) {
  constexpr Index kAhead = 6;
  const Matrix& X = data.X;
  if (i + kAhead >= draws.known) return;
  const Index row = draws.rows[i + kAhead];
  prefetch(data.y + row);
  fetch_extras(data, row);
  if (!X.sparse()) {
    return fetch_line(X.values, row * X.stride, row * X.stride + X.cols, X.value_size());
  }
  const Index index_size = X.wide_indices ? 8 : 4, begin = X.start(row), end = X.start(row + 1);
  if (i + 2 * kAhead < draws.known) prefetch(X.starts, draws.rows[i + 2 * kAhead] * index_size);
  fetch_line(X.values, begin, end, X.value_size());
  fetch_line(X.indices, begin, end, index_size);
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

// One sweep makes a row's update and predicts the next row, while a later one is being fetched.
template <bool kBare, class T>
void run_rows(const T* values, const Dataset& data, const Draws& draws, DenseRun& state) {
  DenseRun r = state;  // a local copy cannot alias the stores
  const Index cols = data.X.cols, stride = data.X.stride, last = draws.count - 1;
  // Some 12 KB on their way hide the latency of memory.
  const Index ahead = 2 + lesser(14, 12288 / (kCacheLine + cols * static_cast<Index>(sizeof(T))));
  const auto row_at = [&](Index i) { return draws.rows[lesser(i, last)]; };
  const auto product = [&](const T* x, const auto* other) GDFAST_INLINE_LAMBDA {
    return sum_of_products(cols, [&](Index j, auto lanes) GDFAST_INLINE_LAMBDA {
      return Factors{lanes.load(x + j), lanes.load(other + j)};
    });
  };
  Batch squares(0.0);
  double dot = product(values + row_at(0) * stride, r.coef);
  for (Index i = 0; i <= last; ++i) {
    const Index row = draws.rows[i], later = row_at(i + ahead);
    const T *x = values + row * stride, *next = values + row_at(i + 1) * stride;
    const T* fetched = values + later * stride;
    fetch_extras(data, later);
    prefetch(fetched + cols, -1);

    const double step = draws.steps[i];
    const double shift = r.intercept + (data.offset ? data.offset[row] : 0);
    RowLoss loss = r.loss(r.parameter, dot + shift, draws.targets[i]);
    if (!kBare && r.aggression != Aggression::none) {
      loss.slope = aggressive_slope(r.aggression, loss, product(x, x), step);
    }
    const double move =
        loss.slope * (-step * (data.weight ? r.weight_factor * data.weight[row] : 1));
    const double decay = decay_factor(step, r.l2, r.scikit_rules);
    if (r.fit_intercept) r.intercept += move;
    if constexpr (!kBare) {
      r.objective_sum += loss.value;
      r.threshold = (r.hidden == r.coef ? 0 : decay * r.threshold) + step * r.l1;
      if (r.sum) r.intercept_sum += r.intercept;
    }

    dot = sum_of_products(cols, [&](Index j, auto lanes) GDFAST_INLINE_LAMBDA {
      prefetch(fetched + j);
      const Batch before = load(r.hidden + j);
      Batch w = xsimd::fma(Batch(move), lanes.load(x + j), decay * before);
      if constexpr (!kBare) {
        squares = xsimd::fma(load(r.coef + j), load(r.coef + j), squares);
        if (r.l1 > 0) {
          w.store_unaligned(r.hidden + j);
          w -= clamp(w, -r.threshold, r.threshold);
        }
        if (r.lower) {
          const Batch lower = lanes.load(r.lower + j), upper = lanes.load(r.upper + j);
          w = select(w < lower, lower, select(w > upper, upper, w));
        }
        if (r.sum) (load(r.sum + j) + w).store_unaligned(r.sum + j);
      }
      w.store_unaligned(r.coef + j);
      return Factors{w, lanes.load(next + j)};
    });
  }
  if (r.tracked) r.objective_sum += r.l2 * xsimd::reduce_add(squares) + 0 * dot;
  state = r;
}

void run_dense(const Dataset& data, const Draws& draws, DenseRun& run) {
  const bool bare =
      run.l1 == 0 && !run.lower && !run.sum && !run.tracked && run.aggression == Aggression::none;
  visit_values(data.X, [&](const auto* values) GDFAST_INLINE_LAMBDA {
    bare ? run_rows<true>(values, data, draws, run) : run_rows<false>(values, data, draws, run);
  });
}

}  // namespace

template <>
const RowKernels& kernel_table<RowKernels, kCompiledLevel>() {
  static constexpr RowKernels table{row_loss, fetch, dot_row, add_row, run_dense};
  return table;
}

}  // namespace gdfast
