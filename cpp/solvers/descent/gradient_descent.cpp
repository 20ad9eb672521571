#include "solvers/descent/gradient_descent.hpp"

#include "kernels/vectors.hpp"
#include "objectives/risk.hpp"
#include "solvers/descent/divergence.hpp"
#include "solvers/descent/local_judge.hpp"
#include "solvers/descent/searched_steps.hpp"

namespace gdfast {
namespace {

// The values that may be read on the way to tol, for a run to go on to rounding: about 1 ms.
constexpr Index kCheapWork = 1 << 20;
// A looser tol than the default asks for a short run.
constexpr double kPolishTol = 1e-6;

bool finite(const Point& point) { return std::isfinite(point.value) && all_finite(point.gradient); }

double distance(View a, View b) {
  double sum = 0;
  for (Index j = 0; j < std::ssize(a); ++j) sum += (a[j] - b[j]) * (a[j] - b[j]);
  return std::sqrt(sum);
}

// Brent's method: keeps the iterate of each power of two, and waits for it to come back.
class Cycle {
 public:
  bool add(const Point& point, Index iteration) {
    if (point.value == value_ && point.x == x_) return true;
    if (iteration & (iteration - 1)) return false;
    x_ = point.x;
    value_ = point.value;
    return false;
  }

 private:
  Vector x_;
  double value_ = kNaN;
};

class Loop {
 public:
  Loop(Objective& objective, Vector x0, Settings settings, const Descent& descent)
      : objective_(objective),
        risk_(dynamic_cast<Risk*>(&objective)),
        descent_(descent),
        run_(objective, std::move(settings)),
        point_(objective.at(std::move(x0))),
        previous_(point_),
        least_(watched(point_)),
        divergence_(least_, descent.schedule && descent.schedule->constant()),
        repeats_(descent.schedule && descent.schedule->constant() && descent.rule.plain()) {}

  Outcome solve() {
    run_.record(point_.x, point_.value);
    Verdict verdict = finite(point_) ? iterate() : non_finite_verdict(point_);
    return run_.finish(std::move(point_), std::move(verdict));
  }

 private:
  enum class End { limit, rule, stuck, cycle };

  double whole(const Point& point) const {
    return point.value + objective_.proximal.value(point.x);
  }
  double watched(const Point& point) const {
    return descent_.blind ? max_abs(point.gradient) : whole(point);
  }
  bool reversed() const { return dot(point_.gradient, previous_.gradient) < 0; }
  // Whether the last step was more than a flicker of the last digits.
  bool moved() const { return distance(point_.x, previous_.x) > 1e3 * kEpsilon * norm(point_.x); }

  void make_judge() {
    if (descent_.blind) return;
    double tol = run_.settings.tol;
    if (risk_ && risk_->loss.traits.convex) {
      judge_ = gdfast::make_judge(objective_, tol);
      return;
    }
    // The tol of a stop rule is absolute, and says little of the relative step that is left.
    if (descent_.stop != StopRule::optimal) {
      tol = std::clamp(std::sqrt(tol), 1e-4, 1e-3) * (descent_.stop == StopRule::value ? 4 : 1);
    }
    auto local = std::make_unique<LocalJudge>(objective_, tol);
    local_ = local.get();
    local_->note(point_);
    judge_ = std::move(local);
  }

  Verdict iterate() {
    make_judge();
    Updater updater(descent_.rule, objective_.proximal, point_.x);
    std::optional<SearchedSteps> search;
    if (!descent_.schedule) search.emplace(objective_, point_);
    if (auto verdict = consult()) return *verdict;

    while (run_.may_continue()) {
      Point& next = previous_;
      if (search) {
        if (!search->move(point_, next)) return conclude(End::stuck);
      } else {
        for (Index j = 0; j < std::ssize(next.x); ++j) next.x[j] = point_.x[j];
        updater.apply(next.x, point_.gradient, (*descent_.schedule)(run_.iterations() + 1));
        next.value = all_finite(next.x) ? objective_.evaluate(next.x, next.gradient) : kInfinity;
        if (!finite(next)) return refuse(next);
      }
      std::swap(point_, previous_);
      run_.advance(point_.x, point_.value);
      if (rule_fires()) return conclude(End::rule);
      if (!search) {
        const double value = watched(point_);
        if (value < least_) {
          least_ = value;
          least_at_ = run_.iterations();
        }
        if (divergence_.add(value) && (!descent_.blind || reversed())) return diverged();
        if (repeats_ && point_.value == previous_.value && point_.x == previous_.x) {
          return conclude(End::stuck);
        }
        if (repeats_ && cycle_.add(point_, run_.iterations())) return conclude(End::cycle);
      }
      if (run_.iterations() < next_consultation_) continue;
      if (auto verdict = consult()) return *verdict;
    }
    return conclude(End::limit);
  }

  bool rule_fires() const {
    if (descent_.stop == StopRule::optimal) return false;
    return (descent_.stop == StopRule::step
                ? distance(point_.x, previous_.x)
                : std::abs(whole(point_) - whole(previous_))) < run_.settings.tol;
  }

  // A check can cost more than a step, so a long run has one for each 1/64 of its length.
  std::optional<Verdict> consult() {
    const Index done = run_.iterations();
    next_consultation_ = done + 1 + done / 64;
    if (descent_.blind) return std::nullopt;
    if (polishing_) return conclude(End::rule);
    if (descent_.stop != StopRule::optimal) {
      return local_ ? local_->check_runaway(point_) : std::nullopt;
    }
    auto verdict = judge_->check(point_);
    if (!verdict || verdict->status != Status::converged || run_.settings.tol > kPolishTol ||
        !risk_ || !risk_->dataset() || !risk_->loss.traits.smooth ||
        max_abs(point_.gradient) == 0 ||
        (done + 1) * (risk_->rows().stored() + risk_->rows().rows()) > kCheapWork) {
      return verdict;
    }
    // At a linear rate, a gap of 1e-6 becomes one of 1e-24.
    polishing_ = true;
    next_consultation_ = 4 * done + 4;
    return std::nullopt;
  }

  Verdict conclude(End end) {
    if (descent_.blind) return conclude_blind(end);
    const Effort effort =
        end == End::stuck && !descent_.schedule ? Effort::everything : Effort::none;
    Verdict verdict = local_ ? local_->conclude(point_, effort) : judge_->conclude(point_);
    if (verdict.status != Status::stalled) return verdict;
    if (descent_.schedule && divergence_.rising() && moved()) return diverged();
    if (oscillates(end)) return oscillation();
    if (end == End::rule) {
      verdict.message = sentence("The stop rule ended the run too soon, after ", run_.iterations(),
                                 " iterations; lower tol or raise the step. ", verdict.message);
    }
    if (end == End::stuck) {
      verdict.message += descent_.schedule ? " The step is too small to change x; raise it."
                         : risk_           ? " The line search made no more progress."
                                           : kLineSearchAdvice;
    }
    if (kinked()) verdict.message += kKinkAdvice;
    return verdict;
  }

  Verdict conclude_blind(End end) {
    if (end == End::rule) std::swap(point_, previous_);
    if (end == End::cycle && moved()) return oscillation();
    if (end != End::limit) return {Status::converged, "The step fell below tol, or to rounding."};
    return {Status::stalled,
            sentence("The last step was ", distance(point_.x, previous_.x), " and tol is ",
                     run_.settings.tol, ": the step may be too small, or there is no minimum.")};
  }

  bool kinked() const { return risk_ && !risk_->loss.traits.smooth; }

  bool oscillates(End end) const {
    if (!repeats_ || !moved()) return false;
    const double value = whole(point_), noise = 16 * kEpsilon * std::abs(value);
    return end == End::cycle || (reversed() && std::abs(value - whole(previous_)) <= noise) ||
           (value > least_ + noise && run_.iterations() - least_at_ >= 8);
  }

  Verdict oscillation() const {
    return {Status::diverged,
            sentence("The iterate oscillates, by steps of ", distance(point_.x, previous_.x),
                     ", and makes no progress: the step is too large.", step_advice())};
  }

  Verdict diverged() const {
    Verdict verdict = divergence_.verdict(run_.iterations());
    if (descent_.blind) {
      verdict.message = sentence("The derivative grew to ", watched(point_), " in ",
                                 run_.iterations(), " iterations: the step is too large.");
    }
    verdict.message += step_advice();
    return verdict;
  }

  // The next iterate, its value or its gradient is not finite.
  Verdict refuse(Point& next) {
    const double value = next.value;
    const bool overflows = value == kInfinity || max_abs(next.gradient) == kInfinity;
    next = point_;
    // A risk is finite wherever a small enough step leads.
    if (risk_ || (overflows && value != -kInfinity && watched(point_) > least_)) {
      return {Status::diverged,
              sentence("The value overflowed at iteration ", run_.iterations() + 1,
                       ": the step is too large.", step_advice())};
    }
    if (value == -kInfinity) {
      return {Status::unbounded, "The value falls to minus infinity: there is no minimum."};
    }
    return {Status::non_finite,
            sentence("The value or the gradient is not finite at iteration ", run_.iterations() + 1,
                     "; x is the last finite point. Try a smaller step, or bounds.")};
  }

  std::string step_advice() const {
    if (kinked()) return kKinkAdvice;
    const char* other = descent_.blind ? "" : ", or give no step to use a line search";
    using Kind = UpdateRule::Kind;
    if (descent_.rule.kind == Kind::nesterov || descent_.rule.kind == Kind::adam) {
      return " Use a smaller step.";
    }
    const double known = descent_.smoothness ? descent_.smoothness() : kInfinity;
    if (known > 0 && std::isfinite(known)) {
      return sentence(" Use a step below 2/L = ", 2 / known, other, ".");
    }
    const double seen = distance(point_.gradient, previous_.gradient) /  //
                        distance(point_.x, previous_.x);
    if (!(seen > 0 && std::isfinite(seen))) return sentence(" Use a smaller step", other, ".");
    return sentence(" Use a step below 2/L, which was about ", 2 / seen, " over the last step",
                    other, ".");
  }

  static constexpr const char* kKinkAdvice =
      " The loss has a kink, at which the gradient does not shrink: use a decaying step such as "
      "RobbinsMonro, or the default method.";

  Objective& objective_;
  Risk* risk_;
  const Descent& descent_;
  Run run_;
  Point point_, previous_;
  std::unique_ptr<Judge> judge_;
  LocalJudge* local_ = nullptr;
  Index next_consultation_ = 0;
  bool polishing_ = false;

  double least_;
  Index least_at_ = 0;
  Divergence divergence_;
  bool repeats_;  // the next iterate depends on this one alone
  Cycle cycle_;
};

}  // namespace

Outcome gradient_descent(Objective& objective, Vector x0, Settings settings,
                         const Descent& descent) {
  if (auto* risk = dynamic_cast<Risk*>(&objective); risk && !descent.schedule) {
    risk->centre_columns();
    risk->from_user(x0);
  }
  return Loop(objective, std::move(x0), std::move(settings), descent).solve();
}

}  // namespace gdfast
