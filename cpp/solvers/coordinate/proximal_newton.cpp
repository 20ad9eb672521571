#include "solvers/coordinate/proximal_newton.hpp"

#include "kernels/vectors.hpp"
#include "runtime/sentence.hpp"
#include "solvers/coordinate/coordinate_step.hpp"
#include "solvers/coordinate/duality_pending.hpp"

namespace gdfast {
namespace {

// Keeps the curvature positive wherever there is a slope, and no more.
constexpr double kLeastDamping = 1e-12;
// The relative gap that rounding lets a gradient show.
constexpr double kRounding = 1e-14;
// A step of an iterative model, when nothing better is on offer.
constexpr double kMaxSweeps = 2000;

class Descent {
 public:
  Descent(Risk& risk, QuadraticModel& model, Point& point, double& damping, const NewtonGoal& goal)
      : risk_(risk), model_(model), point_(point), damping_(damping), goal_(goal) {}

  NewtonEnd run(Run& run, const std::function<void(const Point&)>& advance) {
    model_.evaluate(point_, true, damping_);
    if (!std::isfinite(point_.value) || !all_finite(point_.gradient)) {
      return conclude(
          {Status::non_finite, "The risk is not finite at the start; give another x0."});
    }
    for (double gained = 0;;) {
      measure();
      if (separates()) {
        return conclude({Status::unbounded,
                         "The classes show perfect separation, so the risk has no minimum and the "
                         "coefficients grow for ever; add a penalty."});
      }
      if (model_.iterative() && is_proven()) return conclude(verdict_on_gap(gap_, tol(), true));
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
      const bool within_tol = decrease_ <= 0.1 * tol() * scale_ + 1e3 * floor_;
      if (!moved && fresh_) return estimate(within_tol);
      // A step that moves a prediction far may be held back by curvature that is about to vanish.
      const double reach = traits().reach * (traits().fits_scale ? point_.x.back() : 1);
      if (close && (fresh_ || model_.reach <= reach)) return estimate(true);
      lingering_ += within_tol;
      if (lingering_ > (traits().quadratic && proposal.exact ? 8 : 60)) return estimate(true);
      gained += decrease_;
      if (goal_.rough && !(traits().quadratic && proposal.exact) && decrease_ < 0.1 * gained) {
        end_.reason = NewtonEnd::roughly_there;
        return end_;
      }
      if (!fresh_ && (close || !moved)) refresh();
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
      return unprovable_ && std::isfinite(goal_.max_sweeps) ? tol() : 1e-8 * tol() + kEpsilon / 4;
    }
    const bool gradual = traits().convex && traits().may_lack_minimum;
    return gradual ? 0.1 * std::max(goal_.tol, kRounding) : 0.1 * kRounding;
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

  // The duality gap falls like the root of the decrease, so it is not worth its passes early on.
  bool is_proven() {
    if (unprovable_ || decrease_ > 0.1 * tol() * scale_) return false;
    const double gap = traits().convex ? duality_gap(risk_, point_.x) : kInfinity;
    unprovable_ = !std::isfinite(gap);
    gap_ = gap / std::max(scale_ - gap, kTiny);
    return gap_ <= tol();
  }

  Proposal propose() {
    const double spent = traits().quadratic ? end_.sweeps : 0;
    // Far from the minimum a model is not worth much work.
    const double accuracy = goal_.rough || decrease_ > 1e-3 * scale_ ? 0.1
                            : unprovable_                            ? 1e-3
                                                                     : 0.02;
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
    const double lighter = std::max(0.1 * damping_, kLeastDamping);
    Point trial{target, {}};
    double step = 1;
    for (int trials = 0; trials < 50 && trial.x != point_.x; ++trials) {
      model_.evaluate(trial, trials == 0 && !keep, lighter);
      const double change = change_to(trial);
      if (change <= -1e-4 * step * decrease_ && all_finite(trial.gradient)) {
        point_ = std::move(trial);
        fresh_ = !keep;
        damping_ = trials == 0 ? lighter : std::min(1.0, std::max(damping_, 1e-4) / step / step);
        if (trials > 0) refresh();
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
    const bool known = converged || (gap > tol() && !model_.iterative());
    return conclude(verdict_on_gap(known ? gap : kInfinity, tol(), false));
  }

  NewtonEnd conclude(Verdict verdict) {
    end_.verdict = std::move(verdict);
    return end_;
  }

  Risk& risk_;
  QuadraticModel& model_;
  Point& point_;
  double& damping_;
  const NewtonGoal goal_;
  NewtonEnd end_;
  double scale_ = 0;             // what tol is a share of
  double floor_ = 0;             // the value that rounding gives to a perfect fit
  double decrease_ = kInfinity;  // that the model last predicted
  double gap_ = kInfinity;
  bool fresh_ = true;  // the model's curvature is that of the point
  bool unprovable_ = false;
  int lingering_ = 0;  // steps taken within tol
};

}  // namespace

NewtonEnd proximal_newton(Risk& risk, QuadraticModel& model, Point& point, double& damping,
                          const NewtonGoal& goal, Run& run,
                          const std::function<void(const Point&)>& advance) {
  return Descent(risk, model, point, damping, goal).run(run, advance);
}

}  // namespace gdfast
