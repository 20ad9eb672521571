// SGD with no step to choose. An epoch starts at an anchor whose full gradient is known, since the
// stopping rule needs it, and corrects each batch's gradient by that batch's error at the anchor
// (SVRG: Johnson and Zhang, 2013). Its steps are preconditioned, and it ends at the mean of its
// later iterates. If that is no better than the anchor it is discarded, and the step shrinks.
#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/sentence.hpp"
#include "solvers/descent/local_judge.hpp"
#include "solvers/stochastic/batch_metric.hpp"
#include "solvers/stochastic/epoch_judge.hpp"
#include "solvers/stochastic/sgd.hpp"

namespace gdfast {
namespace {

// The constants in this file gave the fewest epochs to a gap of 1e-3 on two dozen fits of raw
// tables and text, and none of them is critical within a factor of 2.
constexpr double kGrowth = 1.4, kShrinkage = 3, kMostGain = 32;

// The preconditioner is refitted once the value has fallen to this share, or an epoch has failed.
constexpr double kStaleShare = 0.98;
// Steps this much shorter than the usual are lost in rounding.
constexpr double kLeastGain = 1e-14;

// Whether a Gram matrix for each output costs no more than a few epochs.
bool affords_blocks(const RiskSamples& samples) {
  const Layout& layout = samples.risk.layout;
  const Index width = layout.width();
  return width <= 128 ? layout.size() <= 4096
                      : width <= 512 && layout.size() <= 2048 && samples.count >= 4 * width;
}

// The batch whose rows cost about as much as the preconditioner and the rest of an update.
Index least_batch(const RiskSamples& samples) {
  const Index width = samples.risk.layout.width();
  const Index update = affords_blocks(samples) ? width * width : 16 * width;
  const Index row = (samples.data.X.sparse() ? 16 : 4) * (samples.row_length + 16);
  return std::max(update / row, std::clamp<Index>(samples.count / 256, 1, 32));
}

class AnchoredEpochs {
 public:
  AnchoredEpochs(Objective& objective, Samples& samples, const SgdOptions& options)
      : objective_(objective),
        samples_(samples),
        rows_(dynamic_cast<RiskSamples*>(&samples)),
        l2_(rows_ ? rows_->risk.l2 : Vector(objective.size())),
        metric_(rows_ ? rows_->risk.layout : Layout{objective.size()}, l2_,
                rows_ ? rows_->proximal() : objective.proximal),
        sampler_(samples.count, samples.weight, options.sampling, options.seed),
        batch_size_(std::min(sampler_.size(),
                             std::max(options.recipe.batch_size, rows_ ? least_batch(*rows_) : 1))),
        updates_(ceil_div(sampler_.size(), batch_size_)) {}

  // Fits the preconditioner and the step to the curvature at `point`.
  void adapt(const Point& point) {
    if (!rows_) return probe_curvature(point);
    Risk model = curved_model(rows_->risk, point.x);
    const bool blocks = affords_blocks(*rows_);
    const Sums& sums = model.sum({.x = point.x,
                                  .gradient = false,
                                  .diagonal = !blocks,
                                  .gram = blocks ? Gram::per_output : Gram::none,
                                  .damping = 1});
    blocks ? metric_.set_blocks(sums.gram) : metric_.set_diagonal(sums.diagonal, sums.coupling);
    const double noise =
        metric_.dimension() / static_cast<double>(model.layout.outputs * batch_size_);
    step_ = 0.5 / (1 + noise);
    // With the whole Hessian a few Newton steps' worth suffices, and more would only add noise.
    if (blocks) step_ = std::min(step_, 32 / static_cast<double>(updates_));
  }

  // Returns the end of an epoch from x with steps `gain` times the usual; records its updates in
  // `history`.
  Vector run(const Point& anchor, Vector x, double gain, Run* history) {
    const Index size = objective_.size(), unaveraged = updates_ / 2;
    const double step = gain * step_;
    Vector mean(size), gradient(size), move(size);
    Index done = 0;
    // Recording evaluates the objective, which belongs on the calling thread.
    sampler_.epoch({batch_size_, history ? 1 : samples_.chunk_size}, [&](const Draws& draws) {
      for (Index begin = 0; begin < draws.count; begin += batch_size_) {
        const Draws batch = draws.part(begin, batch_size_);
        for (Index j = 0; j < size; ++j) {
          gradient[j] = anchor.gradient[j] + 2 * l2_[j] * (x[j] - anchor.x[j]);
        }
        samples_.add_gradient(anchor.x, batch, -1, gradient);
        // A short last batch is noisier.
        const double share = static_cast<double>(batch.count) / static_cast<double>(batch_size_);
        find_move(x, batch, share * step, gradient, move);
        add_scaled(x, 1, move);
        if (!rows_) objective_.proximal.project(x);  // a function is never called outside
        if (++done > unaveraged) add_scaled(mean, 1, x);
        if (history && done < updates_) record(x, step, *history);
      }
    });
    scale(mean, 1 / static_cast<double>(updates_ - unaveraged));
    metric_.confine(mean, step);
    return mean;
  }

 private:
  // Adds the batch's gradient at x, and proposes a move.
  void find_move(View x, const Draws& batch, double step, Span gradient, Span move) {
    if (rows_ && rows_->risk.loss.traits.smooth) {
      rows_->survey(x, batch, gradient);
      propose_within_batch(metric_, *rows_, batch, x, gradient, step, move);
    } else {
      samples_.add_gradient(x, batch, 1, gradient);
      metric_.propose(x, gradient, step, move);
    }
  }

  void record(Vector x, double step, Run& history) {
    BatchMetric(metric_).confine(x, step);
    history.record(x, objective_.evaluate(x, {}));
  }

  // Takes the step from how fast the gradients of a few samples change along the full gradient.
  void probe_curvature(const Point& point) {
    const double slope = norm(point.gradient), length = 1e-4 * std::max(1.0, norm(point.x));
    if (step_ > 0 || slope == 0) return;
    Vector near = point.x, change(near.size());
    add_scaled(near, -length / slope, point.gradient);
    objective_.proximal.project(near);
    const Index probes = std::min<Index>(samples_.count, 16);
    double largest = 0;
    for (Index i = 0; i < probes; ++i) {
      const Index row = i * samples_.count / probes;
      std::fill(change.begin(), change.end(), 0.0);
      samples_.add_gradient(near, {&row, 1, 1}, 1, change);
      samples_.add_gradient(point.x, {&row, 1, 1}, -1, change);
      largest = std::max(largest, norm(change));
    }
    step_ = largest > 0 ? 0.25 * length / largest : length / slope;
  }

  Objective& objective_;
  Samples& samples_;
  RiskSamples* const rows_;  // null for a function
  const Vector l2_;
  BatchMetric metric_;
  Sampler sampler_;
  const Index batch_size_, updates_;
  double step_ = 0;
};

}  // namespace

Outcome anchored_sgd(Objective& objective, Samples& samples, Vector x0, const Settings& settings,
                     const SgdOptions& options) {
  Risk* const risk = dynamic_cast<Risk*>(&objective);
  if (risk) {
    risk->centre_columns();
    risk->from_user(x0);
  }
  Run run(objective, settings);
  Point point = objective.at(std::move(x0));
  run.record(point.x, point.value);
  if (!is_finite(point)) return run.finish(point, non_finite_verdict(point));
  EpochJudge judge(objective, options.stop, settings.tol);
  if (const auto verdict = judge.check(point, nullptr)) return run.finish(point, *verdict);
  AnchoredEpochs epochs(objective, samples, options);
  const bool kinked = risk && !risk->loss.traits.smooth;

  // At a kink the noise does not vanish, so an epoch may be a setback even as the iterate advances.
  // Then the run goes on from its end with a decaying step, and reports a running mean of the ends.
  Vector start = point.x, blend = point.x;
  double gain = 1, setbacks = 0, adapted_at = kInfinity;
  bool discarded = false;
  while (gain > kLeastGain && run.may_continue()) {
    const double best = judge.whole(point);
    if (best < (discarded ? 1 : kStaleShare) * adapted_at) {
      epochs.adapt(point);
      adapted_at = !risk || risk->loss.traits.quadratic ? -kInfinity : best;
    }
    start = epochs.run(point, start, gain / (1 + 0.3 * setbacks),
                       options.record_steps ? &run : nullptr);
    const double share = 1 / (1 + 0.25 * setbacks);
    for (Index j = 0; j < std::ssize(blend); ++j) {
      // A zero that a whole epoch kept to stays exact.
      blend[j] = start[j] == 0 ? 0 : (1 - share) * blend[j] + share * start[j];
    }
    objective.proximal.project(blend);  // against rounding
    Point next{blend, {}};
    if (all_finite(next.x)) objective.update(next);
    const double value = is_finite(next) ? judge.whole(next) : kInfinity;
    discarded = false;
    std::optional<Verdict> verdict;
    if (value < best) {
      verdict = judge.check(next, &point);
      point = std::move(next);
      if (setbacks == 0) gain = std::min(kGrowth * gain, kMostGain);
    } else if (kinked && value < 1.2 * best) {
      ++setbacks;
    } else {
      start = blend = point.x;
      gain /= kShrinkage;
      discarded = true;
    }
    run.advance(point.x, point.value);
    if (verdict) return run.finish(point, *verdict);
  }
  return run.finish(point, judge.conclude(point));
}

}  // namespace gdfast
