#include "solvers/coordinate/dual_rows.hpp"

#include "solvers/coordinate/dual_steps.hpp"
#include "solvers/coordinate/line_kernels.hpp"

namespace gdfast {
namespace {

// The other lane's core may hold the line, and a plain prefetch would leave the write to wait.
GDFAST_INLINE void prefetch_to_write(const void* address) {
#if defined(__GNUC__) && XSIMD_WITH_AVX2
  __asm__("prefetchw %a0" : : "p"(address));
#else
  prefetch(address);
#endif
}

// The products of a row of X with a table.
class RowProducts {
 public:
  explicit RowProducts(const DualProblem& problem)
      : problem_(problem),
        X_(problem.X),
        line_(dual_line_size(problem.outputs)),
        lines_(*problem.lines) {}

  // h = the row times the table, plus the offsets.
  void predict(Index i, const double* table, const double* offset, double* h) const {
    const double* intercept = table + X_.cols * line_;
    if (line_ == 1) {
      *h = lines_.dot(X_, i, 0, table) + *intercept + *offset;
      return;
    }
    lines_.dot_table(X_, i, table, line_, h);
    for (Index k = 0; k < problem_.outputs; ++k) h[k] += intercept[k] + offset[k];
  }

  // Adds the row times each of a line of factors, which it spoils.
  void add(Index i, double* factors, double share, const double* shares, double intercept_share,
           double* table) const {
    for (Index k = 0; k < problem_.outputs; ++k) {
      table[X_.cols * line_ + k] += intercept_share * factors[k];
      factors[k] *= share;
    }
    if (line_ == 1) return lines_.add(X_, i, 0, *factors, shares, table);
    lines_.add_table(X_, i, factors, shares, line_, table);
  }

  double reach(Index i) const {
    return problem_.freedom * lines_.square(X_, i, problem_.freedoms) + problem_.intercept_freedom;
  }

  void prefetch_record(Index i) const {
    const Index size = dual_row_size(problem_.outputs);
    for (Index at = 0; at < size; at += 8) prefetch_to_write(problem_.records + i * size + at);
    if (X_.sparse()) prefetch(X_.starts, i * (X_.wide_indices ? 8 : 4));
  }

  void prefetch_row(Index i) const {
    if (!X_.sparse()) return;
    const Index begin = X_.start(i), count = lesser(X_.start(i + 1) - begin, kPrefetched);
    const auto fetch = [&](const void* array, Index size) {
      for (Index at = 0; at < count * size + 56; at += 64) prefetch(array, begin * size + at);
    };
    fetch(X_.values, X_.value_size());
    fetch(X_.indices, X_.wide_indices ? 8 : 4);
  }

 private:
  static constexpr Index kPrefetched = 512;  // the hardware follows longer rows by itself

  const DualProblem& problem_;
  const Matrix& X_;
  const Index line_;
  const LineKernels& lines_;
};

template <class L>
constexpr bool kIsKinked = std::is_same_v<L, Hinge> || std::is_base_of_v<Kinked, L>;

template <class L>
constexpr bool kMaySleep = kIsKinked<L> || std::is_same_v<L, SquaredHinge>;

// The distance from the stretch of the loss on which the slope would differ.
template <class L>
GDFAST_INLINE void note_slack(const L& loss, DualState s, double h, float& slack) {
  if constexpr (kMaySleep<L>) {
    const bool rests = loss.at(h, s.row.y).slope == *s.slope && (kIsKinked<L> || *s.slope == 0);
    slack = rests ? static_cast<float>(std::abs(h - s.row.y)) : 0;
  }
}

template <class L>
DualSums ascend_with(const L& loss, const DualProblem& problem, const Index* rows, Index count,
                     double stride, double* table, double* scratch) {
  const RowProducts products(problem);
  const Index outputs = problem.outputs, line = dual_line_size(outputs);
  double *h = scratch, *change = h + line;
  DualSums sums;
  for (Index a = 0; a < count; ++a) {
    if (a + 12 < count) products.prefetch_record(rows[a + 12]);
    if (kMaySleep<L> && a + 12 < count) prefetch_to_write(problem.slack + rows[a + 12]);
    if (a + 3 < count) products.prefetch_row(rows[a + 3]);
    const Index i = rows[a];
    const DualState s(problem, i);
    products.predict(i, table, s.offset, h);
    const bool first = s.row.reach < 0;
    if (first) s.row.reach = s.row.weight * products.reach(i);
    for (Index k = 0; k < outputs; ++k) change[k] = s.slope[k];
    double gap = 0;
    if constexpr (std::is_same_v<L, Softmax>) {
      gap = step_softmax(outputs, s, h, change, first, change + line);
    } else if constexpr (kIsKinked<L>) {
      gap = step_at_kink(loss, s, *h);
    } else {
      gap = step_smoothly(loss, s, *h, first);
    }
    sums.gap += s.row.weight * gap;
    if constexpr (!kIsKinked<L> && !std::is_same_v<L, Softmax>) {
      // The value would take a third of the step's time, and some rows tell its mean.
      s.row.value = count < 1024 ? loss.at(*s.z, s.row.y).value
                    : a % 8      ? 0
                                 : 8 * loss.at(*s.z, s.row.y).value;
    }
    sums.bulk += s.row.weight * (s.row.value < problem.cap ? s.row.value : problem.cap);
    note_slack(loss, s, *h, problem.slack[i]);
    bool moved = false;
    for (Index k = 0; k < outputs; ++k) {
      change[k] -= s.slope[k];
      moved |= change[k] != 0;
    }
    if (!moved) continue;
    const double motion = std::abs(*change) * s.row.reach, share = stride * s.row.weight;
    sums.motion += motion * motion;
    products.add(i, change, share * problem.freedom, problem.freedoms,
                 share * problem.intercept_freedom, table);
  }
  return sums;
}

template <class L>
DualSums audit_with(const L& loss, const DualProblem& problem, Index begin, Index end,
                    const double* table, double* gradient, double* scratch) {
  const RowProducts products(problem);
  const Index outputs = problem.outputs, line = dual_line_size(outputs);
  double *h = scratch, *slope = h + line;
  DualSums sums;
  for (Index i = begin; i < end; ++i) {
    const DualState s(problem, i);
    products.predict(i, table, s.offset, h);
    if (s.row.weight == 0) {
      sums.value += 0 * *h;  // shows a NaN in the row
      continue;
    }
    double value = 0;
    if constexpr (std::is_same_v<L, Softmax>) {
      value = softmax_at(outputs, s.row.y, h, slope + line, slope);
    } else {
      const Terms<double> t = loss.at(*h, s.row.y);
      value = t.value + 0 * *h;
      *slope = t.slope;
      if constexpr (!kIsKinked<L>) s.row.value = loss.at(*s.z, s.row.y).value;
    }
    // The conjugate at the dual variable is slope z - loss(z).
    double gap = kIsKinked<L> ? (*slope - *s.slope) * (*h - s.row.y) : value - s.row.value;
    for (Index k = 0; k < outputs; ++k) {
      if constexpr (!kIsKinked<L>) gap -= s.slope[k] * (h[k] - s.z[k]);
      sums.squares += s.row.weight * slope[k] * slope[k];
    }
    sums.gap += s.row.weight * gap;
    sums.value += s.row.weight * value;
    sums.bulk += s.row.weight * (value < problem.cap ? value : problem.cap);
    note_slack(loss, s, *h, problem.slack[i]);
    if (gradient && (outputs > 1 || *slope != 0)) {
      products.add(i, slope, s.row.weight, nullptr, s.row.weight, gradient);
    }
  }
  return sums;
}

// The losses with a closed or bracketed step, on the whole real line.
template <class L>
constexpr bool kHasDualStep =
    kIsKinked<L> || std::disjunction_v<std::is_same<L, Squared>, std::is_same<L, Logistic>,
                                       std::is_same<L, SquaredHinge>, std::is_same<L, Huber>,
                                       std::is_same<L, Poisson>, std::is_same<L, Softmax>>;

template <class F>
GDFAST_INLINE DualSums with_loss(const Loss& loss, F&& f) {
  DualSums sums{.value = kNaN};
  Registry::visit(loss.kind, loss.parameter, [&]<class L>(const L& typed) GDFAST_INLINE_LAMBDA {
    if constexpr (kHasDualStep<L>) sums = f(typed);
  });
  return sums;
}

DualSums ascend(const DualProblem& problem, const Index* rows, Index count, double stride,
                double* table, double* scratch) {
  return with_loss(problem.loss, [&](const auto& loss) {
    return ascend_with(loss, problem, rows, count, stride, table, scratch);
  });
}

DualSums audit(const DualProblem& problem, Index begin, Index end, const double* table,
               double* gradient, double* scratch) {
  return with_loss(problem.loss, [&](const auto& loss) {
    return audit_with(loss, problem, begin, end, table, gradient, scratch);
  });
}

}  // namespace

template <>
const DualKernels& kernel_table<DualKernels, kCompiledLevel>() {
  static constexpr DualKernels table{ascend, audit};
  return table;
}

}  // namespace gdfast
