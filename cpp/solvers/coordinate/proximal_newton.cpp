#include "solvers/coordinate/proximal_newton.hpp"

#include "kernels/vectors.hpp"
#include "runtime/sentence.hpp"
#include "solvers/coordinate/coordinate_step.hpp"

namespace gdfast {
namespace {

// Keeps the curvature positive wherever there is a slope, and no more.
constexpr double kLeastDamping = 1e-12;
// The relative gap that rounding lets a gradient show.
constexpr double kRounding = 1e-14;
// A step of an iterative model, when nothing better is on offer.
constexpr double kMaxSweeps = 2000;

// Whether the risk is convex and has a penalty or two bounds on every coefficient.
bool is_confined(const Risk& risk) {
  for (Index j = 0; j < risk.layout.outputs * risk.layout.width(); ++j) {
    const bool held =
        kink_of(risk.proximal, j) > 0 || risk.l2[j] > 0 || finite_bounds(risk.proximal, j) == 2;
    if (!held && j % risk.layout.width() < risk.layout.features) return false;
  }
  return risk.loss.traits.convex;
}

// The most that may be gained along directions too flat for coordinate steps to notice. With r the
// least slope, the gain is at most r^2 / (4 l2), and r times the room within the bounds. Where r is
// far below l1, coefficients can only trade against each other, each by about its own size; few
// directions are that flat, so those terms add in squares.
double hidden_gain(const Risk& risk, const Point& point) {
  const Proximal& part = risk.proximal;
  double sum = 0, squares = 0, typical = 0;
  for (Index j = 0; j < risk.size(); ++j) typical += std::pow(kink_of(part, j) * point.x[j], 2);
  typical = std::sqrt(typical / risk.size());
  for (Index j = 0; j < risk.layout.outputs * risk.layout.width(); ++j) {
    const double x = point.x[j], slope = part.least_slope(j, x, point.gradient[j]);
    if (slope == 0 || j % risk.layout.width() == risk.layout.features) continue;
    const double r = std::abs(slope), l1 = kink_of(part, j);
    const double room = std::abs(part.project(j, slope > 0 ? -kInfinity : kInfinity) - x);
    const double bound = std::min(r * room, risk.l2[j] > 0 ? r * r / (4 * risk.l2[j]) : kInfinity);
    const double trade = r < 1e-2 * l1 ? r * std::max(std::abs(x), typical / l1) : kInfinity;
    if (bound < 0.1 * trade || !std::isfinite(trade)) {
      sum += bound;
    } else {
      squares += trade * trade;
    }
  }
  return sum + 2 * std::sqrt(squares);
}

class Descent {
 public:
  Descent(Risk& risk, QuadraticModel& model, NewtonState& state, const NewtonGoal& goal)
      : risk_(risk), model_(model), state_(state), goal_(goal) {}

  NewtonEnd run(Run& run, const std::function<void(const Point&)>& advance) {
    if (!state_.evaluated) refresh();
    state_.evaluated = true;
    if (!std::isfinite(point_.value) || !all_finite(point_.gradient)) {
      return conclude(
          {Status::non_finite, "The risk is not finite at the start; give another x0."});
    }
    bool held_back = false;
    for (double gained = 0, swept = 0;;) {
      measure();
      if (separates()) {
        return conclude({Status::unbounded,
                         "The classes show perfect separation, so the risk has no minimum and the "
                         "coefficients grow for ever; add a penalty."});
      }
      if ((model_.iterative() || held_back) && is_settled())
        return conclude(verdict_on_gap(gap_, tol(), false));
      const Proposal proposal = propose();
      const bool close = decrease_ <= closeness() * scale_ + floor_;
      if (!run.may_continue()) return estimate(close && proposal.exact);
      const bool can_hand_over = model_.iterative() && std::isfinite(goal_.max_sweeps);
      const bool moved = decrease_ > 0 && search(proposal.x, close);
      if (moved) advance(point_);
      if (can_hand_over && (close || !moved || end_.sweeps >= goal_.max_sweeps)) {
        end_.reason = NewtonEnd::needs_gram;
        return end_;
      }
      if (moved && proposal.exact && model_.faithful && !backtracked_) {
        return conclude(verdict_on_gap(0, tol(), false));
      }
      const bool within_tol = decrease_ <= 0.1 * tol() * scale_ + 1e3 * floor_;
      if (!moved && fresh_) return estimate(within_tol && (proposal.exact || close));
      // A step that moves a prediction far may be held back by curvature that is about to vanish.
      // On a reused Hessian such a step is shorter, hence the quarter.
      const double reach = 0.25 * traits().reach * (traits().fits_scale ? point_.x.back() : 1);
      if (close && (fresh_ || model_.reach <= reach)) return estimate(true);
      held_back = close && !goal_.to_rounding;
      state_.lingering +=
          proposal.exact ? within_tol : decrease_ <= 1e-6 * tol() * scale_ + 1e3 * floor_;
      if (state_.lingering > (traits().quadratic && proposal.exact ? 8 : 60)) return estimate(true);
      gained += decrease_;
      swept += proposal.sweeps;
      if (!fresh_ && (close || !moved)) refresh();
      if (swept > goal_.pause_after ||
          (goal_.rough && (traits().quadratic ? !proposal.exact : decrease_ < 0.4 * gained))) {
        state_.evaluated = fresh_;
        end_.reason = NewtonEnd::roughly_there;
        return end_;
      }
    }
  }

 private:
  const LossTraits& traits() const { return risk_.loss.traits; }
  double tol() const { return std::max(goal_.tol, 10 * kRounding); }

  void measure() {
    scale_ = std::max(point_.value - model_.excess, 0.0) + risk_.proximal.value(point_.x);
    floor_ = 64 * kEpsilon * kEpsilon * model_.curved_size + kTiny;
  }

  // How small a predicted decrease ends the run. It tells the gap only if the model is exact and
  // its curvature changes gradually.
  double closeness() const {
    if (model_.iterative()) {
      return !confined_ && std::isfinite(goal_.max_sweeps) ? tol() : 1e-8 * tol() + kEpsilon / 4;
    }
    const bool gradual = traits().convex && traits().may_lack_minimum;
    return gradual && !goal_.to_rounding ? 0.1 * std::max(goal_.tol, kRounding) : 0.1 * kRounding;
  }

  // Whether every row is classified with a margin, and nothing stops the scores from doubling.
  bool separates() const {
    if (!traits().may_lack_minimum || !std::isfinite(traits().max_curvature) || scale_ > 1e-12) {
      return false;
    }
    const Proximal& part = risk_.proximal;
    for (Index j = 0; j < risk_.size(); ++j) {
      const double x = point_.x[j];
      const bool confined = part.bounded() && std::isfinite(x > 0 ? part.upper[j] : part.lower[j]);
      if (x != 0 && (confined || kink_of(part, j) > 0 || risk_.l2[j] > 0)) return false;
    }
    return true;
  }

  // Sweeps find only part of a model's decrease, so a small one is not enough.
  bool is_settled() {
    if (!confined_ || decrease_ > 10 * tol() * scale_) return false;
    gap_ = (hidden_gain(risk_, point_) + 0.05 * decrease_) / scale_;
    return gap_ <= tol();
  }

  Proposal propose() {
    const double spent = traits().quadratic ? end_.sweeps : 0;
    // Far from the minimum a model is not worth much work. Timings on text chose the figures.
    const double accuracy = goal_.rough || decrease_ > 1e-3 * scale_ ? 0.15
                            : !confined_                             ? 1e-3
                                                                     : 0.05;
    Proposal proposal =
        model_.minimise(point_, accuracy, std::min(goal_.max_sweeps - spent, kMaxSweeps));
    end_.sweeps = std::max(end_.sweeps, spent + proposal.sweeps);
    decrease_ = std::isnan(proposal.decrease) ? -1 : proposal.decrease;
    return proposal;
  }

  void refresh() {
    model_.evaluate(point_, true, damping_);
    fresh_ = true;
  }

  // The objective's change from the point. Where rounding hides it, the slopes tell.
  double change_to(const Point& trial) const {
    double by_slopes = 0;
    for (Index j = 0; j < risk_.size(); ++j) {
      by_slopes += 0.5 * (point_.gradient[j] + trial.gradient[j]) * (trial.x[j] - point_.x[j]);
    }
    const double by_values = trial.value - point_.value;
    const double noise = 64 * kEpsilon * point_.value + 8 * std::sqrt(floor_ * scale_) + floor_;
    return (std::abs(by_values - by_slopes) <= noise ? by_slopes : by_values) +
           penalty_change(risk_.proximal, point_.x, trial.x);
  }

  // Backtracks from `target`. Near the end one Hessian serves two steps.
  bool search(const Vector& target, bool last) {
    const bool reusable = !model_.iterative() && !traits().quadratic;
    const bool keep = reusable && (last || (fresh_ && decrease_ < 1e-4 * scale_));
    // Damping stays while steps are long, which is when they overshoot.
    const double lighter =
        std::clamp(std::max(0.1 * damping_, decrease_ / scale_), kLeastDamping, 1.0);
    Point trial{target, {}};
    double step = 1;
    for (int trials = 0; trials < 50 && trial.x != point_.x; ++trials) {
      model_.evaluate(trial, trials == 0 && !keep, lighter);
      const double change = change_to(trial);
      if (change <= -1e-4 * step * decrease_ && all_finite(trial.gradient)) {
        point_ = std::move(trial);
        fresh_ = !keep;
        damping_ = trials == 0 ? lighter : std::min(1.0, std::max(damping_, 1e-4) / step);
        backtracked_ = trials > 0;
        if (backtracked_ && !model_.iterative()) refresh();
        return true;
      }
      if (last) break;
      // The minimum of a parabola with the model's slope.
      const double fall = 2 * step * decrease_, shrink = 0.5 * fall / (change + fall);
      step *= shrink > 0.1 ? std::min(shrink, 0.5) : 0.1;
      for (Index j = 0; j < risk_.size(); ++j) {
        trial.x[j] = risk_.proximal.project(j, point_.x[j] + step * (target[j] - point_.x[j]));
      }
    }
    return false;
  }

  NewtonEnd estimate(bool converged) {
    const double gap = std::max(decrease_ - 1e3 * floor_, 0.0) / std::max(scale_, kTiny);
    const bool known = converged || (gap > tol() && gap < 1 && !model_.iterative());
    return conclude(verdict_on_gap(known ? gap : kInfinity, tol(), false));
  }

  NewtonEnd conclude(Verdict verdict) {
    end_.verdict = std::move(verdict);
    return end_;
  }

  Risk& risk_;
  QuadraticModel& model_;
  NewtonState& state_;
  Point& point_ = state_.point;
  double &damping_ = state_.damping, &decrease_ = state_.decrease;
  const NewtonGoal goal_;
  NewtonEnd end_;
  double scale_ = 0;  // what tol is a share of
  double floor_ = 0;  // the value that rounding gives to a perfect fit

  double gap_ = kInfinity;
  bool backtracked_ = false;
  bool fresh_ = true;  // the model's curvature is that of the point
  const bool confined_ = is_confined(risk_);
};

}  // namespace

NewtonEnd proximal_newton(Risk& risk, QuadraticModel& model, NewtonState& state,
                          const NewtonGoal& goal, Run& run,
                          const std::function<void(const Point&)>& advance) {
  return Descent(risk, model, state, goal).run(run, advance);
}

}  // namespace gdfast
