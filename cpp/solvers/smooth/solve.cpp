#include "solvers/smooth/solve.hpp"

#include <utility>

#include "kernels/vectors.hpp"
#include "solvers/judge.hpp"
#include "solvers/line_search.hpp"
#include "solvers/secant_memory.hpp"
#include "solvers/smooth/conjugate_gradients.hpp"
#include "solvers/smooth/curvature.hpp"
#include "solvers/smooth/flat_directions.hpp"
#include "solvers/smooth/row_space.hpp"

namespace gdfast {
namespace {

constexpr Index kInnerIterations = 1000;
// The gap over the decrement: 1/2 for a parabola, and at most this within the loss's reach.
constexpr double kGapPerDecrement = 0.62;
// A decrement below this share of the risk, with steps that stay long, is a run to infinity.
constexpr double kVanished = 1e-15;
// Steps in a row that fail to lower the least decrement so far or, visibly, the value.
constexpr Index kPatience = 12;

const Verdict kSeparated{
    Status::unbounded,
    "The risk keeps falling as coefficients go to infinity, which is separation: some combination "
    "of the features predicts some rows perfectly. Add an l2 penalty, or drop those features."};

class Solver {
 public:
  Solver(Risk& risk, Run& run, const SmoothOptions& options, bool rough = false)
      : risk_(risk),
        traits_(risk.loss.traits),
        run_(run),
        options_(options),
        rough_(rough),
        curvature_(risk, make_plan(risk, options.strategy)),
        memory_(options.memory > 0 ? options.memory : curvature_.plan().memory) {
    const bool dense = !risk.dataset() || !risk.dataset()->X.sparse();
    to_rounding_ = !rough && (curvature_.plan().tiny || (traits_.quadratic && dense));
  }

  SmoothFit solve(Vector x0) {
    start(std::move(x0));
    if (!std::isfinite(point_.value) || !all_finite(point_.gradient)) {
      return {point_,
              {Status::non_finite,
               "The risk or its gradient is not finite at the start; give another x0."}};
    }
    std::optional<Verdict> verdict;
    while (!verdict) verdict = iterate();
    return {std::move(point_), *verdict, scale_, floor_};
  }

 private:
  void evaluate(Point& point, const Request& request) {
    point.gradient.resize(point.x.size());
    const Sums& sums = risk_.sum(request);
    point.value = risk_.penalise(sums, point.x, point.gradient);
    last_bulk_ = sums.bulk == sums.value ? point.value : sums.bulk + risk_.l2_penalty(point.x);
    fresh_sums_ = true;
    curved_size_ = sums.curved_size;
  }

  void move_to(Vector x) {
    point_.x = std::move(x);
    evaluate(point_, curvature_.request(point_.x));
    scale_ = last_bulk_;
  }

  void start(Vector x0) {
    if (traits_.softmax) centre_classes(risk_.layout, x0);
    const bool warm_up = options_.cold && traits_.convex && run_.settings.max_iter > 1 &&
                         curvature_.plan().starts_on_sample;
    Risk* sample = warm_up ? curvature_.sample() : nullptr;
    if (sample) {
      // A sample's optimum is about size / rows from the true one; to get much nearer is waste.
      const double tol = std::min(0.1 * risk_.size() / sample->rows().rows(), 0.02);
      first_value_ = sample->evaluate(x0, {});
      Run inner(*sample, {.tol = tol, .max_iter = 30});
      SmoothFit fit = Solver(*sample, inner, {options_.strategy, 0, true}, true).solve(x0);
      move_to(std::move(fit.point.x));
      if (point_.value < first_value_) {
        if (run_.settings.history) run_.record(x0, Risk(risk_).evaluate(x0, {}));
        return run_.advance(point_.x, point_.value);
      }
    }
    move_to(std::move(x0));
    first_value_ = point_.value;
    run_.record(point_.x, point_.value);
  }

  std::optional<Verdict> iterate() {
    if (curvature_.model() == Model::row_space) return solve_in_row_space();
    if (curvature_.update(point_.x, fresh_sums_)) {
      // A fresh Hessian knows all that the pairs do, unless it is a sample's or was made convex.
      const bool partial = curvature_.model() == Model::sampled || !traits_.convex;
      if (curvature_.is_hessian() && (!partial || reach_ > 4)) memory_.clear();
    }
    fresh_sums_ = false;
    choose_direction();
    measure_gap();
    if (auto verdict = try_to_end()) return verdict;
    if (!run_.may_continue()) return verdict_here();
    if (!step()) return get_unstuck();
    curvature_.review(decrement_, to_rounding_ ? noise_ : std::max(target(), noise_));
    return std::nullopt;
  }

  // The decrease that is still acceptable. A local minimum also needs a negligible step.
  double target() const {
    return run_.settings.tol * scale_ * (traits_.convex ? 1 : 1e-3) + floor_;
  }

  void apply_inverse_hessian(Span v) const {
    const Metric& metric = curvature_.metric();
    // A preconditioner has the shape of the Hessian, but its size comes from the last step.
    double size = 1;
    if (!curvature_.is_hessian() && !memory_.pairs().empty()) {
      const auto& pair = memory_.pairs().back();
      size = pair.sy / metric.decrement(pair.y);
    }
    memory_.apply(v, [&](Span u) {
      metric.apply(u);
      if (size != 1) scale(u, size);
    });
  }

  void choose_direction() {
    settled_ = false;
    if (options_.strategy == Strategy::conjugate_gradients || verifying_) {
      const bool near = verifying_ || decrement_ < 100 * target();
      auto newton =
          solve_newton_system(risk_, point_, curvature_.metric(), near ? 0.02 : 0.2,
                              std::min<Index>(20 + 4 * risk_.size(), 200 + 20 * run_.iterations()));
      direction_ = std::move(newton.step);
      settled_ = newton.settled && near;
    } else {
      direction_ = point_.gradient;
      apply_inverse_hessian(direction_);
    }
    scale(direction_, -1);
    longest_step_ = kInfinity;
    if (traits_.fits_scale) limit_scale_step();
    previous_decrement_ = decrement_;
    decrement_ = std::max(0.0, -dot(point_.gradient, direction_));
  }

  // The scale falls at most tenfold, so that a collapse is followed and not overshot. The other
  // parameters take the model's best step given that of the scale.
  void limit_scale_step() {
    const double scale = point_.x.back();
    const double least = std::min(0.0, std::max(risk_.scale_floor, scale / 10) - scale);
    if (direction_.back() < least) {
      Vector response(direction_.size());
      response.back() = 1;
      apply_inverse_hessian(response);
      add_scaled(direction_, (least - direction_.back()) / response.back(), response);
      direction_.back() = least;
    }
    if (direction_.back() < 0) longest_step_ = least / direction_.back();
  }

  void measure_gap() {
    // Rounding errors in the predictions, which cancellation among their terms enlarges.
    const Metric& metric = curvature_.metric();
    const double terms = curvature_.size_of_terms(point_.x);
    const double predictions = traits_.quadratic ? curved_size_ : curvature_.curved_size(),
                 unit = 16 * kEpsilon * kEpsilon;
    noise_ = unit * (predictions + terms * terms + scale_);
    floor_ =
        unit * (predictions + std::min(terms * terms, 1e6 * predictions)) + 4 * kEpsilon * scale_;

    const bool as_modelled = memory_.pairs().empty() || traits_.fits_scale || !traits_.convex;
    const double slack = settled_ ? 4 : curvature_.slack();
    const double modelled = slack == kInfinity        ? kInfinity
                            : settled_ || as_modelled ? decrement_
                                                      : metric.decrement(point_.gradient);
    local_gap_ = slack == kInfinity ? kInfinity : slack * kGapPerDecrement * modelled;
    // The bound from the penalty is never below the decrement, so it can wait until that is small.
    proven_gap_ =
        decrement_ < 100 * target() ? curvature_.penalty_decrement(point_.gradient) / 2 : kInfinity;
    // No loss is negative.
    if (point_.value <= floor_) proven_gap_ = point_.value;
    if (rough_) local_gap_ = decrement_ * (curvature_.is_hessian() ? 0.5 : 2);
    if (std::min(local_gap_, proven_gap_) <= target() && out_of_range())
      local_gap_ = proven_gap_ = kInfinity;
  }

  // Whether there is a slope whose curvature, or whose risk, has underflowed or overflowed.
  bool out_of_range() const {
    const Vector& diagonal = curvature_.metric().diagonal;
    for (Index j = 0; j < risk_.size(); ++j) {
      const bool seen = diagonal[j] > kTiny && diagonal[j] < kInfinity && point_.value > kTiny;
      if (!seen && point_.gradient[j] != 0) return true;
    }
    return false;
  }

  // The local model can be trusted only if its steps leave the rows' curvatures much as they are:
  // one far-out row can supply nearly all of the Hessian now and none of it a step later.
  bool model_holds() const { return rough_ || reach_ <= 1; }

  double gap() const { return std::min(proven_gap_, model_holds() ? local_gap_ : kInfinity); }

  // The largest change of a curved prediction, in units of the loss's reach.
  double in_reaches(double change) const {
    return change / (traits_.reach * (traits_.fits_scale ? point_.x.back() : 1));
  }

  double reach_of(Risk& rows, View step) {
    return in_reaches(rows.sum({.x = point_.x, .gradient = false, .step = step}).reach);
  }

  // Losses that may lack a minimum are pure numbers, near 1 for a useless model.
  bool vanished() const {
    return decrement_ <= kVanished * std::min(first_value_, std::max(scale_, 1.0));
  }

  bool separated() {
    if (!traits_.may_lack_minimum || rough_ || !vanished()) return false;
    Vector penalised_part = direction_;
    for (Index j = 0; j < risk_.size(); ++j) penalised_part[j] *= risk_.l2[j] > 0;
    return reach_ > 1 && reach_of(risk_, penalised_part) < 0.1;
  }

  std::optional<Verdict> try_to_end() {
    const bool near = decrement_ <= target();
    if (near) curvature_.drop_damping();
    // The last step stands in for the next one, unless the answer turns on the difference.

    if (!model_holds() && proven_gap_ > target() && (vanished() || local_gap_ <= target())) {
      reach_ = reach_of(risk_, direction_);
      if (separated()) return kSeparated;
    }
    // A sample overweights a far-out row that it holds, and shortens that row's steps as much.
    if (const double overweight = curvature_.overweight();
        overweight > 1 && local_gap_ <= target() && !rough_ && reach_ * overweight > 1) {
      reach_ = std::max(reach_, overweight * reach_of(*curvature_.sample(), direction_));
    }
    if (gap() <= target()) {
      if (!to_rounding_ || decrement_ <= noise_) return conclude();
      if (curvature_.model() != Model::exact) return std::nullopt;
      // Newton's next error is lost in rounding, or it has stopped shrinking.
      const double contraction = decrement_ / previous_decrement_;
      if (contraction > 0.25 && reach_ < 1e-3) return conclude();
      if (decrement_ <= kEpsilon * scale_ && decrement_ * contraction <= noise_) return conclude();
    } else if (decrement_ <= 1e-3 * target() && proven_gap_ > 1e6 * decrement_ &&
               local_gap_ > target()) {
      // All but there, and no way to show it yet.
      verifying_ = !curvature_.improve() && !curvature_.is_hessian() && proven_gap_ == kInfinity;
    }
    return std::nullopt;
  }

  Verdict conclude() {
    const Metric& metric = curvature_.metric();
    if (curvature_.model() == Model::exact && !rough_) {
      if (traits_.may_lack_minimum && has_saturated_direction(risk_, metric)) return kSeparated;
      // A last step too small to change the value still corrects the parameters.
      if (to_rounding_ && decrement_ <= kEpsilon * scale_ && run_.iterations() > 0 &&
          !run_.observed()) {
        add_scaled(point_.x, 1, direction_);
      }
      if (traits_.quadratic && !metric.flat.empty()) prefer_least_norm();
    }
    return verdict_here();
  }

  void prefer_least_norm() {
    Point shorter{point_.x, {}};
    minimise_norm(risk_.layout, curvature_.metric(), shorter.x);
    risk_.update(shorter);
    if (shorter.value <= point_.value * (1 + 1e-12) + 1e4 * floor_) point_ = std::move(shorter);
  }

  Verdict verdict_here() {
    const bool reached = gap() <= target();
    if (!traits_.convex) {
      if (reached && run_.iterations() > 0 && curvature_.curved_size() > 0) {
        return {Status::converged,
                "Reached a local minimum: the predicted step and decrease are negligible."};
      }
      return rough_ ? Verdict{} : make_local_judge(risk_, run_.settings.tol)->conclude(point_);
    }
    // Without a bound, the decrement is the best guess, but it cannot make a success.
    const double excess = std::max(0.0, (gap() < kInfinity ? gap() : decrement_) - floor_);
    const double share = excess > 0 ? std::min(excess, point_.value) / scale_ : 0;
    const bool certified = gap() == proven_gap_ && reached && !risk_.layout.intercept;
    Verdict verdict = verdict_on_gap(share, run_.settings.tol, certified);
    if (!reached && verdict.status == Status::converged) {
      verdict = {Status::stalled,
                 "The gradient is small, but the curvature changes too fast to bound the distance "
                 "from the minimum.",
                 share};
    }
    return verdict;
  }

  bool step() {
    const bool watch_reach =
        (curvature_.is_hessian() || settled_) && traits_.reach < kInfinity && !rough_;
    int trials = 0;
    double reach = 0;
    const auto evaluate_trial = [&](Point& trial) {
      // The first trial is nearly always accepted, so it gathers the next model.
      Request request = trials++ == 0 ? curvature_.request(trial.x) : Request{.x = trial.x};
      if (watch_reach) request.step = direction_;
      evaluate(trial, request);
      reach = risk_.last_sums().reach;
    };
    // Newton's step falls short on an exponential tail, where the slope keeps 1/e of its size.
    const LineSearch search{
        .max_step = longest_step_,
        .flatness = curvature_.is_hessian() && memory_.pairs().empty() ? 0.3 : 0.9,
        .noise = 64 * kEpsilon * point_.value + std::sqrt(noise_ * scale_) + noise_};
    const double length = search_line(evaluate_trial, point_, direction_, search, trial_);
    if (length == 0) return fresh_sums_ = false;

    const bool progress =
        decrement_ < least_decrement_ || trial_.value < point_.value - search.noise;
    idle_steps_ = progress ? 0 : idle_steps_ + 1;
    least_decrement_ = std::min(least_decrement_, decrement_);
    if (!traits_.quadratic || curvature_.model() != Model::exact) memory_.add(point_, trial_);
    std::swap(point_, trial_);
    scale_ = last_bulk_;
    reach_ = traits_.reach == kInfinity ? 0 : watch_reach ? in_reaches(reach * length) : kInfinity;
    curvature_.stepped(length, reach_);
    // A step that was cut short says little about the next.
    reach_ /= std::min(length, 1.0);
    run_.advance(point_.x, point_.value);
    return idle_steps_ < kPatience * (curvature_.is_hessian() ? 1 : 4);
  }

  std::optional<Verdict> get_unstuck() {
    const bool idle = std::exchange(idle_steps_, 0) > 0;
    least_decrement_ = kInfinity;
    const bool had_pairs = !memory_.pairs().empty();
    memory_.clear();
    if (gap() <= target()) return conclude();
    if (++attempts_ <= 8) {
      if (curvature_.improve() || (had_pairs && !idle)) return std::nullopt;
      if (!curvature_.is_hessian() && !std::exchange(verifying_, true)) return std::nullopt;
    }
    Verdict verdict = verdict_here();
    if (verdict.status == Status::stalled && out_of_range()) {
      verdict = {Status::stalled,
                 "The squares of some values in X or y are beyond the range of double precision; "
                 "rescale them to between 1e-150 and 1e150."};
    } else if (verdict.status == Status::stalled) {
      verdict.message +=
          " No step lowers the risk further: the problem is too ill-conditioned for "
          "double precision. Add an l2 penalty, or drop nearly collinear features.";
    }
    return verdict;
  }

  Verdict solve_in_row_space() {
    if (!run_.may_continue()) return {};
    const RowSpace space(risk_);
    Risk reduced = space.reduced();
    const Outcome inner = minimize_smooth(reduced, space.reduce(point_.x),
                                          {.tol = run_.settings.tol, .max_iter = kInnerIterations},
                                          {.strategy = Strategy::cholesky});
    point_.x = space.restore(inner.x);
    evaluate(point_, {.x = point_.x});
    scale_ = last_bulk_;
    floor_ = 2 * std::abs(point_.value - inner.value) + 4 * kEpsilon * scale_;
    run_.advance(point_.x, point_.value);
    Verdict verdict = inner.verdict;
    verdict.certified = false;
    return verdict;
  }

  Risk& risk_;
  const LossTraits traits_;
  Run& run_;
  const SmoothOptions options_;
  const bool rough_;  // only a starting point is wanted
  bool to_rounding_;
  Curvature curvature_;
  SecantMemory memory_;

  Point point_, trial_;
  bool fresh_sums_ = false;  // the risk's last pass was at the point
  double first_value_ = 0, last_bulk_ = 0, curved_size_ = 0;
  double scale_ = 0;                                          // the value with outliers capped
  double reach_ = traits_.reach < kInfinity ? kInfinity : 0;  // of the last or the next step

  Vector direction_;
  double longest_step_ = kInfinity;
  double decrement_ = kInfinity, previous_decrement_ = kInfinity, least_decrement_ = kInfinity;
  bool verifying_ = false;  // no model gives a bound, so conjugate gradients must
  bool settled_ = false;    // they have

  double local_gap_ = kInfinity, proven_gap_ = kInfinity;
  double noise_ = 0;  // the decrement that rounding alone can give
  double floor_ = 0;  // the gap that counts as none
  Index idle_steps_ = 0, attempts_ = 0;
};

}  // namespace

Outcome minimize_smooth(Risk& risk, Vector x0, const Settings& settings,
                        const SmoothOptions& options) {
  Run run(risk, settings);
  risk.centre_columns();
  risk.from_user(x0);
  SmoothFit fit = Solver(risk, run, options).solve(std::move(x0));
  return run.finish(std::move(fit.point), std::move(fit.verdict));
}

SmoothFit fit_smooth(Risk& risk, Vector x0, double tol, const SmoothOptions& options) {
  Run run(risk, {.tol = tol, .max_iter = 10 * kInnerIterations});
  return Solver(risk, run, options).solve(std::move(x0));
}

}  // namespace gdfast
