// Updates that touch only a row's non-zeros. Coefficient j is scale * soft_threshold(x[j],
// threshold): L2 shrinks the scale and L1 raises the threshold, for all coefficients at once.
#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"
#include "solvers/stochastic/stepper.hpp"

namespace gdfast {
namespace {

// Folding the scale in costs a sweep. An average is a difference of sums of scales, and so loses
// as many digits as the scale has fallen by.
constexpr double kLeastScale = 1e-50, kLeastAveragedScale = 1e-4;

template <class T, class I>
struct SparseRows {
  const T* values;
  const I *indices, *starts;

  SparseRows(const T* values, const I* indices, const I* starts)
      : values(values), indices(indices), starts(starts) {}

  // Calls f(column, value).
  template <class F>
  GDFAST_INLINE void for_each(Index row, F f) const {
    for (Index p = starts[row], end = starts[row + 1]; p < end; ++p) f(indices[p], values[p]);
  }

  // Two sums, so that the additions overlap.
  template <class Coefficient>
  GDFAST_INLINE double dot(Index row, Coefficient w) const {
    const Index begin = starts[row], end = starts[row + 1];
    if (begin == end) return 0;
    double even = 0, odd = 0;
    for (Index p = begin; p + 1 < end; p += 2) {
      even += values[p] * w(indices[p]);
      odd += values[p + 1] * w(indices[p + 1]);
    }
    const auto unpaired = static_cast<double>((end - begin) % 2);
    return even + (odd + unpaired * values[end - 1] * w(indices[end - 1]));
  }
};

class SparseStepper final : public Stepper {
 public:
  SparseStepper(RiskSamples& samples, ScalarPenalties penalties, const Recipe& recipe,
                Iterate start)
      : Stepper(recipe, std::move(start)),
        samples_(samples),
        layout_(samples.risk.layout),
        proximal_(samples.risk.proximal),
        penalties_(penalties),
        cumulative_(recipe.scikit_rules && penalties.l1 > 0),
        linear_(!proximal_.active()),
        threshold_(iterate_.threshold),
        slopes_(recipe.batch_size * layout_.outputs),
        row_loss_(samples.rows.row_loss(samples.risk.loss.kind, true)),
        counted_(recipe.average_from > 0 && !linear_ ? iterate_.x.size() : 0) {}

  Iterate& settle() override {
    fold(1);
    iterate_.threshold = threshold_;
    double squares = 0;
    for (Index j = 0; recipe.tracked && j < layout_.features; ++j) {
      const double w = soft_threshold(iterate_.x[j], threshold_);
      squares += w * w;
    }
    // The penalty is taken as it is now, since following it would slow every update.
    iterate_.objective_sum += penalties_.l2 * squares * static_cast<double>(updates() - settled_);
    settled_ = updates();
    return iterate_;
  }

 private:
  // After each averaged update since the last fold: the threshold, and the running sums of the
  // scale and of the scale times the threshold.
  struct Moment {
    double threshold = 0, scales = 0, shrinkage = 0;
  };

  void update(const Draws& draws, bool averaged) override {
    const bool bare = linear_ && slopes_.size() == 1 && recipe.aggression == Aggression::none;
    visit_sparse(samples_.data.X, [&](const auto* values, const auto* indices, const auto* starts) {
      const SparseRows rows{values, indices, starts};
      if (bare && !averaged) return update_bare(rows, draws);
      for (Index b = 0; b * recipe.batch_size < draws.count; ++b) {
        const Draws batch = draws.part(b * recipe.batch_size, recipe.batch_size);
        find_slopes(rows, batch, draws.steps[b]);
        move(rows, batch, draws.steps[b], averaged);
      }
    });
  }

  // The common case, with nothing between a row's slope and its update.
  template <class Rows>
  void update_bare(Rows rows, const Draws& draws) {
    const Dataset& data = samples_.data;
    const Loss& loss = samples_.risk.loss;
    const RowLossFunction row_loss = samples_.rows.row_loss(loss.kind, recipe.tracked);
    double* const x = iterate_.x.data();
    double intercept = layout_.intercept ? x[layout_.features] : 0, objective_sum = 0;
    for (Index i = 0; i < draws.count; ++i) {
      const Index row = draws.rows[i];
      const double step = draws.steps[i];
      const double h = scale_ * rows.dot(row, [=](Index j) { return x[j]; }) +
                       (intercept + (data.offset ? data.offset[row] : 0));
      const RowLoss terms = row_loss(loss.parameter, h, draws.targets[i]);
      samples_.fetch(draws, i);
      objective_sum += terms.value + 0 * h;
      shrink(step, kLeastScale);
      const double rate = -step * (data.weight ? samples_.weight_factor * data.weight[row] : 1);
      const double factor = terms.slope * (rate / scale_);
      if (layout_.intercept) intercept += terms.slope * rate;
      if (factor != 0) rows.for_each(row, [=](Index j, double value) { x[j] += factor * value; });
    }
    if (layout_.intercept) x[layout_.features] = intercept;
    iterate_.objective_sum += objective_sum;
  }

  // Applies the L2 penalty.
  GDFAST_INLINE void shrink(double step, double least_scale) {
    const double decay = decay_factor(step, penalties_.l2, recipe.scikit_rules);
    if (scale_ * decay < least_scale) return fold(decay);
    scale_ *= decay;
  }

  template <class Rows>
  void find_slopes(Rows rows, const Draws& batch, double step) {
    const double threshold = threshold_;
    for (Index i = 0; i < batch.count; ++i) {
      samples_.fetch(batch, i);
      for (Index k = 0; k < layout_.outputs; ++k) {
        const double* x = &iterate_.x[k * layout_.width()];
        const double sum =
            threshold == 0
                ? rows.dot(batch.rows[i], [=](Index j) { return x[j]; })
                : rows.dot(batch.rows[i], [=](Index j) { return soft_threshold(x[j], threshold); });
        slopes_[k * batch.count + i] = scale_ * sum;
      }
    }
    if (!recipe.scikit_rules) {
      samples_.to_slopes(iterate_.x, batch, slopes_);
      return;
    }
    const Index row = batch.rows[0];
    const double h = slopes_[0] + (layout_.intercept ? iterate_.x.back() : 0);
    RowLoss loss = row_loss_(samples_.risk.loss.parameter, h, samples_.data.y[row]);
    iterate_.objective_sum += loss.value + 0 * h;  // a NaN in X must show, whatever the loss
    if (recipe.aggression != Aggression::none) {
      double square = 0;
      rows.for_each(row, [&](Index, double value) { square += value * value; });
      loss.slope = aggressive_slope(recipe.aggression, loss, square, step);
    }
    slopes_[0] = loss.slope * (samples_.weight ? samples_.weight[row] : 1);
  }

  template <class Rows>
  void move(Rows rows, const Draws& batch, double step, bool averaged) {
    if (std::ssize(moments_) > layout_.size() + 4096) fold(1);
    shrink(step, averaged ? kLeastAveragedScale : kLeastScale);
    const double threshold = threshold_, rate = -step / static_cast<double>(batch.count);
    const bool additive = cumulative_ || threshold == 0;
    threshold_ += step * penalties_.l1 / scale_;
    for (Index k = 0; k < layout_.outputs; ++k) {
      const Index first = k * layout_.width();
      double* x = &iterate_.x[first];
      for (Index i = 0; i < batch.count; ++i) {
        const double change = rate * slopes_[k * batch.count + i], factor = change / scale_;
        if (change == 0) continue;
        const Index row = batch.rows[i];
        if (layout_.intercept) x[layout_.features] += change;
        if (averaged && linear_) {
          double* sum = &iterate_.sum[first];
          const double too_early = moments_.back().scales * factor;
          rows.for_each(row, [&](Index j, double value) { sum[j] -= too_early * value; });
        } else if (averaged) {
          rows.for_each(row, [&](Index j, double) { count_in(first + j); });
        }
        if (additive) {
          rows.for_each(row, [&](Index j, double value) { x[j] += factor * value; });
        } else {
          rows.for_each(row, [&](Index j, double value) {
            const double moved = soft_threshold(x[j], threshold) + factor * value;
            x[j] = moved + std::copysign(threshold, moved);
          });
        }
      }
      for (Index i = 0; i < batch.count && proximal_.bounded(); ++i) {
        rows.for_each(batch.rows[i], [&](Index j, double) {
          x[j] = std::clamp(x[j], proximal_.lower[first + j] / scale_ - threshold_,
                            proximal_.upper[first + j] / scale_ + threshold_);
        });
      }
      if (averaged && layout_.intercept) {
        iterate_.sum[first + layout_.features] += x[layout_.features];
      }
    }
    if (averaged) {
      const Moment last = moments_.back();
      if (linear_) moments_.resize(1);
      moments_.push_back({threshold_, last.scales + scale_, last.shrinkage + scale_ * threshold_});
    }
  }

  // Adds to the sum the values that coefficient j has had since it was last touched.
  void count_in(Index j) {
    const Moment *from = &moments_[counted_[j]], *to = &moments_.back();
    counted_[j] = std::ssize(moments_) - 1;
    const double size = std::abs(iterate_.x[j]);
    if (size < to->threshold) {
      const auto alive = [&](const Moment& moment) { return moment.threshold <= size; };
      if (from == to || !alive(from[1])) return;
      to = std::partition_point(from + 1, to, alive) - 1;
    }
    iterate_.sum[j] += std::copysign(
        size * (to->scales - from->scales) - (to->shrinkage - from->shrinkage), iterate_.x[j]);
  }

  // Returns to a scale of 1, and multiplies the coefficients by `decay`.
  void fold(double decay) {
    const double factor = scale_ * decay, threshold = cumulative_ ? 0 : threshold_;
    const bool averaging = moments_.size() > 1;
    for (Index first = 0; first < layout_.size(); first += layout_.width()) {
      for (Index j = first; j < first + layout_.features; ++j) {
        if (averaging && linear_) iterate_.sum[j] += moments_.back().scales * iterate_.x[j];
        if (averaging && !linear_) count_in(j);
        iterate_.x[j] = factor * soft_threshold(iterate_.x[j], threshold);
      }
    }
    if (decay == 1) proximal_.project(iterate_.x);  // against rounding
    if (averaging) std::fill(counted_.begin(), counted_.end(), 0);
    moments_.resize(1);
    threshold_ = cumulative_ ? factor * threshold_ : 0;
    scale_ = 1;
    if (decay != 1) poll_interrupt();
  }

  RiskSamples& samples_;
  const Layout layout_;
  const Proximal& proximal_;
  const ScalarPenalties penalties_;
  const bool cumulative_;
  // The sum of the iterates is then sum + scales * x, with no need for each moment (Bottou, 2012).
  const bool linear_;
  double scale_ = 1, threshold_;
  Vector slopes_;
  RowLossFunction row_loss_;
  std::vector<Moment> moments_{Moment{}};
  std::vector<Index> counted_;  // for each coefficient, the moment up to which its sum is complete
  Index settled_ = updates();
};

}  // namespace

std::unique_ptr<Stepper> make_sparse_stepper(RiskSamples& samples, ScalarPenalties penalties,
                                             const Recipe& recipe, Iterate start) {
  return std::make_unique<SparseStepper>(samples, penalties, recipe, std::move(start));
}

}  // namespace gdfast
