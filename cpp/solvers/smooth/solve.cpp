#include "solvers/smooth/solve.hpp"

#include <utility>

#include "kernels/vectors.hpp"
#include "objectives/centring.hpp"

#include "solvers/judge.hpp"
#include "solvers/line_search.hpp"
#include "solvers/secant_memory.hpp"
#include "solvers/smooth/active_sets.hpp"
#include "solvers/smooth/conjugate_gradients.hpp"
#include "solvers/smooth/curvature.hpp"
#include "solvers/smooth/flat_directions.hpp"
#include "solvers/smooth/gap_bound.hpp"
#include "solvers/smooth/row_space_fit.hpp"

namespace gdfast {
namespace {

constexpr Index kInnerIterations = 10'000;
// Of a least-squares problem's unit diagonal and of its first value, what must be left for one step
// to give 13 digits.
constexpr double kLeastShare = 1e-2;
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
        memory_(options.memory > 0 ? options.memory : curvature_.plan().memory),
        bound_(risk, curvature_, point_, run.settings.tol, rough) {
    const bool dense = !risk.dataset() || !risk.dataset()->X.sparse();
    to_rounding_ = !rough && (curvature_.plan().tiny || (traits_.quadratic && dense));
  }

  SmoothFit solve(Vector x0) {
    if (traits_.softmax) centre_classes(risk_.layout, x0);
    if (curvature_.model() == Model::row_space && !run_.settings.history && run_.may_continue()) {
      point_.x = std::move(x0);
      const Verdict verdict = solve_in_row_space();
      return {std::move(point_), verdict, bound_.scale(), restoring_error_};
    }
    start(std::move(x0));
    if (!std::isfinite(point_.value) || !all_finite(point_.gradient)) {
      return {point_,
              {Status::non_finite,
               "The risk or its gradient is not finite at the start; give another x0."}};
    }
    std::optional<Verdict> verdict;
    while (!verdict) verdict = iterate();
    return {std::move(point_), *verdict, bound_.scale(), bound_.floor() + restoring_error_};
  }

 private:
  void evaluate(Point& point, const Request& request) {
    point.gradient.resize(point.x.size());
    point.value = risk_.penalise(risk_.sum(request), point.x, point.gradient);
    fresh_sums_ = true;
  }

  void move_to(Vector x) {
    point_.x = std::move(x);
    evaluate(point_, curvature_.request(point_.x));
    bound_.moved();
  }

  void start(Vector x0) {
    const bool warm_up = options_.cold && traits_.convex && run_.settings.max_iter > 1 &&
                         curvature_.plan().starts_on_sample;
    Risk* sample = warm_up ? curvature_.sample() : nullptr;
    if (sample) {
      // A sample's optimum is about size / rows from the true one; to get much nearer is waste.
      const double tol = std::min(0.1 * risk_.size() / sample->rows().rows(), 0.02);
      Run inner(*sample, {.tol = tol, .max_iter = 30});
      Solver rough(*sample, inner, {options_.strategy, 0, true}, true);
      SmoothFit fit = rough.solve(x0);
      first_value_ = rough.first_value_;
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
      if (curvature_.is_hessian() && (!partial || bound_.reach() > 4)) memory_.clear();
    }
    fresh_sums_ = false;
    choose_direction();
    // Secant pairs void a bound. A scale's limit and a loss that is not convex leave only the step.
    const bool modelled = memory_.pairs().empty() || traits_.fits_scale || !traits_.convex;
    if (auto verdict = try_to_end(modelled)) return verdict;
    if (!run_.may_continue()) return verdict_here();
    if (modelled && lands_on_minimum()) return verdict_on_gap(0, run_.settings.tol, false);
    if (blocked_ && leap()) return std::nullopt;
    if (!step()) return get_unstuck();
    curvature_.review(decrement_, std::max(to_rounding_ ? 0 : bound_.target(), bound_.noise()));
    return std::nullopt;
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
      const bool near = verifying_ || decrement_ < 100 * bound_.target();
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

  std::optional<Verdict> try_to_end(bool modelled) {
    bound_.measure(decrement_, modelled, settled_);
    if (decrement_ <= bound_.target()) curvature_.drop_damping();
    if (bound_.examine(direction_, first_value_)) return kSeparated;
    if (bound_.reached()) {
      if (!to_rounding_ || at_rounding()) return conclude();
    } else if (bound_.blind()) {
      verifying_ = !curvature_.improve() && !curvature_.is_hessian() && !bound_.has_penalty_bound();
    }
    return std::nullopt;
  }

  bool at_rounding() const {
    if (decrement_ <= bound_.noise()) return true;
    if (curvature_.model() != Model::exact) return false;
    // Newton's error has stopped shrinking, or the next one will be lost in rounding.
    const double contraction = decrement_ / previous_decrement_;
    return (contraction > 0.25 && bound_.reach() < 1e-3) ||
           (decrement_ <= kEpsilon * bound_.scale() && decrement_ * contraction <= bound_.noise());
  }

  Verdict conclude() {
    const Metric& metric = curvature_.metric();
    if (curvature_.model() == Model::exact && !rough_) {
      if (traits_.may_lack_minimum && has_saturated_direction(risk_, metric)) return kSeparated;
      // A last step too small to change the value still corrects the parameters.
      if (to_rounding_ && decrement_ <= kEpsilon * bound_.scale() && run_.iterations() > 0 &&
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
    if (shorter.value <= point_.value * (1 + 1e-12) + 1e4 * bound_.floor())
      point_ = std::move(shorter);
  }

  Verdict verdict_here() {
    if (traits_.convex) return bound_.verdict();
    // A start without slope may be a saddle or a plateau, unless it fits perfectly.
    const bool descended = run_.iterations() > 0 && curvature_.curved_size() > 0;
    if (bound_.reached() && (descended || point_.value <= bound_.floor())) {
      return {Status::converged,
              "Reached a local minimum: the predicted step and decrease are negligible."};
    }
    return make_local_judge(risk_, run_.settings.tol)->conclude(point_);
  }

  bool step() {
    const bool watch_reach =
        (curvature_.is_hessian() || settled_) && traits_.reach < kInfinity && !rough_;
    int trials = 0;
    const double noise = bound_.noise();
    const auto evaluate_trial = [&](Point& trial) {
      // The first trial is nearly always accepted, so it gathers the next model.
      Request request = trials++ == 0 ? curvature_.request(trial.x) : Request{.x = trial.x};
      if (watch_reach) request.step = direction_;
      request.arrived = true;
      evaluate(trial, request);
    };
    // Newton's step falls short on an exponential tail, where the slope keeps 1/e of its size.
    const LineSearch search{
        .max_step = longest_step_,
        .flatness = curvature_.is_hessian() && memory_.pairs().empty() ? 0.3 : 0.9,
        .noise = 64 * kEpsilon * point_.value + std::sqrt(noise * bound_.scale()) + noise};
    const double length = search_line(evaluate_trial, point_, direction_, search, trial_);
    blocked_ = length < 0.25 && curvature_.model() == Model::exact && has_flat_zone(traits_);
    if (length == 0) return fresh_sums_ = false;

    const bool progress =
        decrement_ < least_decrement_ || trial_.value < point_.value - search.noise;
    idle_steps_ = progress ? 0 : idle_steps_ + 1;
    least_decrement_ = std::min(least_decrement_, decrement_);
    if (!traits_.quadratic || curvature_.model() != Model::exact) memory_.add(point_, trial_);
    std::swap(point_, trial_);
    bound_.stepped(watch_reach ? risk_.last_sums().reach * length : kInfinity, length);
    run_.advance(point_.x, point_.value);
    return idle_steps_ < kPatience * (curvature_.is_hessian() ? 1 : 4);
  }

  bool leap() {
    blocked_ = false;
    if (failed_leaps_ >= (curvature_.cost() < 30 ? 3 : 1)) return false;
    if (!leap_by_active_sets(risk_, point_, trial_)) return ++failed_leaps_, false;
    std::swap(point_, trial_);
    memory_.clear();
    curvature_.outdate();
    bound_.stepped(kInfinity, 1);
    run_.advance(point_.x, point_.value);
    return blocked_ = fresh_sums_ = true;
  }

  std::optional<Verdict> get_unstuck() {
    const bool idle = std::exchange(idle_steps_, 0) > 0;
    least_decrement_ = kInfinity;
    const bool had_pairs = !memory_.pairs().empty();
    memory_.clear();
    if (bound_.reached()) return conclude();
    if (++attempts_ <= 8) {
      if (curvature_.improve() || (had_pairs && !idle)) return std::nullopt;
      if (!curvature_.is_hessian() && !std::exchange(verifying_, true)) return std::nullopt;
    }
    Verdict verdict = verdict_here();
    if (verdict.status == Status::stalled && bound_.out_of_range()) {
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
    SmoothFit fit = fit_in_row_space(risk_, point_.x, run_.settings.tol, to_rounding_);
    point_ = std::move(fit.point);
    restoring_error_ = fit.floor;
    bound_.moved();
    run_.advance(point_.x, point_.value);
    return fit.verdict;
  }

  // A quadratic is its own model, so the pass after Newton's step would only refine the step. That
  // changes nothing that matters if neither the matrix nor the value has lost digits.
  bool lands_on_minimum() {
    if (!traits_.quadratic || !curvature_.is_precise() || curvature_.plan().tiny) return false;
    const double value = point_.value - decrement_ / 2;
    const Metric& metric = curvature_.metric();
    if (risk_.layout.outputs > 1 || !(value > kLeastShare * point_.value) || !metric.flat.empty() ||
        bound_.out_of_range() || !(metric.least_eigenvalue() > kLeastShare)) {
      return false;
    }
    add_scaled(point_.x, 1, direction_);
    point_ = {std::move(point_.x), Vector(risk_.size()), value};
    run_.advance(point_.x, value);
    return true;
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
  double first_value_ = 0;
  double restoring_error_ = 0;  // of the value, from the row space
  GapBound bound_;

  Vector direction_;
  double longest_step_ = kInfinity;
  double decrement_ = kInfinity, previous_decrement_ = kInfinity, least_decrement_ = kInfinity;
  bool verifying_ = false;  // no model gives a bound, so conjugate gradients must
  bool settled_ = false;    // they have

  bool blocked_ = false;  // by rows that had no curvature
  Index failed_leaps_ = 0, idle_steps_ = 0, attempts_ = 0;
};

}  // namespace

Outcome minimize_smooth(const Risk& given_risk, Vector x0, const Settings& settings,
                        const SmoothOptions& options) {
  Risk risk = with_centred_columns(given_risk, Centring::if_needed);
  Run run(risk, settings);
  risk.from_user(x0);
  SmoothFit fit = Solver(risk, run, options).solve(std::move(x0));
  return run.finish(std::move(fit.point), std::move(fit.verdict));
}

SmoothFit fit_smooth(Risk& risk, Vector x0, double tol, const SmoothOptions& options) {
  Run run(risk, {.tol = tol, .max_iter = kInnerIterations});
  return Solver(risk, run, options).solve(std::move(x0));
}

}  // namespace gdfast
