#include "solvers/descent/quasi_newton.hpp"

#include "objectives/risk.hpp"
#include "solvers/descent/function.hpp"
#include "solvers/descent/local_judge.hpp"
#include "solvers/descent/preconditioner.hpp"
#include "solvers/descent/secant_model.hpp"
#include "solvers/descent/stagnation.hpp"
#include "solvers/line_search.hpp"

namespace gdfast {
namespace {

constexpr Index kPatience = 10;
// A smaller relative decrease does not make up for a line search that ran out of trials.
constexpr double kSlight = 1e-9;
// The most steps that follow a success, while a fresh Hessian makes each worth several digits.
constexpr int kPolishSteps = 8;
// These were chosen on NIST's nonlinear regressions and on Rosenbrock functions from random starts.
constexpr Index kFewVariables = 12;  // up to here, each variable's start tells its scale
constexpr double kFirstMove = 0.15;  // as a share of x; longer ones land on plateaus
constexpr double kFlatness = 0.99;

class QuasiNewton {
 public:
  QuasiNewton(Objective& objective, Vector x0, Settings settings, Index memory)
      : objective_(objective),
        risk_(dynamic_cast<Risk*>(&objective)),
        function_(dynamic_cast<Function*>(&objective)),
        run_(objective, std::move(settings)),
        model_(objective.proximal, memory),
        judge_(make_judge(objective, run_.settings.tol)),
        local_(dynamic_cast<LocalJudge*>(judge_.get())),
        point_(objective.at(std::move(x0))),
        stagnation_(objective, point_.value, kPatience) {
    if (function_ && function_->differenced) function_->order = 1;
  }

  Outcome solve() {
    run_.record(point_.x, point_.value);
    const bool finite = std::isfinite(point_.value) && all_finite(point_.gradient);
    Verdict verdict = finite ? descend() : non_finite_verdict(point_);
    return run_.finish(std::move(point_), std::move(verdict));
  }

 private:
  Verdict descend() {
    restart();
    const Verdict verdict = iterate();
    const bool final =
        verdict.status == Status::unbounded || !local_ || !local_->last_survey().delicate;
    if (final || !function_ || !function_->differenced || !run_.may_continue()) return verdict;
    // In a narrow valley, the error of central differences moves the minimum a long way.
    function_->order = 4;
    objective_.update(point_);
    local_->forget_gradients();
    if (verdict.status == Status::converged) {
      const Verdict again = local_->conclude(point_);
      const bool settled =
          local_->relative_step(local_->last_survey().step) <= 0.01 * run_.settings.tol;
      if (again.status == Status::converged && settled) return again;
    }
    return iterate();
  }

  Verdict iterate() {
    int failures = 0;
    double failed_at = kInfinity;
    while (true) {
      if (auto verdict = consult()) return *verdict;
      speed_up_laggards();
      if (!run_.may_continue()) return conclude(Effort::none);
      if (step(model_.direct(point_, direction_), trials())) continue;
      if (sharpen_gradient()) continue;

      // Try the Hessian that the judge has seen, then a fresh start, and then give up.
      if (point_.value < failed_at - kSlight * std::abs(point_.value)) failures = 0;
      failed_at = point_.value;
      Verdict verdict = conclude(++failures > 2 ? Effort::everything : Effort::line_search);
      if (verdict.status != Status::stalled) return verdict;
      if (speed_up_laggards() && failures <= 2) continue;
      if (failures > 2) {
        verdict.message += risk_ ? " The line search made no more progress." : kLineSearchAdvice;
        return verdict;
      }
      if (failures == 2 || !adopt_survey()) restart();
    }
  }

  void restart() {
    Preconditioner preconditioner(objective_);
    const bool scaled = preconditioner.refresh(point_, 0);
    const Index n = std::ssize(point_.x);
    Vector diagonal(n, 1);
    if (scaled) {
      for (Index j = 0; j < n; ++j) diagonal[j] = preconditioner.diagonal(j);
      return model_.restart(std::move(diagonal));
    }
    // Nothing is known of the scale of the value, so the first move is set by that of x.
    const double largest = max_abs(point_.x), size = largest > 0 ? largest : 1;
    double steepest = kTiny;
    for (Index j = 0; j < n; ++j) {
      const double length = n <= kFewVariables && point_.x[j] != 0 ? std::abs(point_.x[j]) : size;
      const double slope = objective_.proximal.least_slope(j, point_.x[j], point_.gradient[j]);
      steepest = std::max(steepest, std::abs(slope) * length);
      diagonal[j] = length * length;
    }
    for (double& entry : diagonal) entry = std::clamp(kFirstMove * entry / steepest, kTiny, 1e300);
    model_.restart(std::move(diagonal));
  }

  bool rough() const { return function_ && function_->order == 1; }

  // Only a first step can be wrong by any factor, and a failure is costly with finite differences.
  int trials() const { return model_.empty() ? LineSearch{}.max_trials : rough() ? 10 : 20; }

  bool sharpen_gradient() {
    if (!rough()) return false;
    function_->order = 2;
    objective_.update(point_);
    return true;
  }

  bool speed_up_laggards() {
    const Vector metric = local_ ? local_->take_lagging_metric() : Vector();
    if (!metric.empty()) model_.widen(metric);
    return !metric.empty();
  }

  bool adopt_survey() {
    if (!local_ || !local_->last_survey().complete) return false;
    if (adopted_ != local_->surveys()) model_.adopt(local_->last_survey().pairs);
    adopted_ = local_->surveys();
    return true;
  }

  std::optional<Verdict> consult() {
    if (rough()) return local_->check_runaway(point_);
    auto verdict = judge_->check(point_);
    const bool adopted = local_ && adopted_ != local_->surveys() && adopt_survey();
    if (verdict && verdict->status == Status::converged && adopted) polish();
    return verdict;
  }

  void polish() {
    const double tol = run_.settings.tol;
    for (int count = 0; count < kPolishSteps; ++count) {
      const double longest = model_.direct(point_, direction_);
      const bool worthwhile =
          -dot(point_.gradient, direction_) > 1e-3 * tol * std::abs(point_.value) &&
          local_->relative_step(direction_) > 1e-3 * tol;
      if (!worthwhile || !run_.may_continue() || !step(longest, 2)) return;
    }
  }

  Verdict conclude(Effort effort) {
    sharpen_gradient();
    return local_ ? local_->conclude(point_, effort) : judge_->conclude(point_);
  }

  // Moves along the direction; false if that brought no progress.
  bool step(double longest, int trials) {
    // Far enough to show that a function is unbounded, and no further.
    const double furthest = 1e8 * (1 + norm(point_.x)) / norm(direction_);
    const LineSearch search{.max_step = std::min(longest, furthest),
                            .flatness = model_.empty() ? 0.9 : kFlatness,
                            .noise = stagnation_.noise(point_.value),
                            .max_trials = trials};
    int count = 0;
    const auto evaluate = [this, &count](Point& point) {
      ++count;
      if (objective_.proximal.bounded()) snap_to_bounds(point.x);
      objective_.update(point);
    };
    if (search_line(evaluate, point_, direction_, search, next_) == 0) return false;
    model_.learn(point_, next_);
    std::swap(point_, next_);
    run_.advance(point_.x, point_.value);
    // Forward differences cannot place a minimum much closer than this.
    if (rough() && max_abs(direction_) < 1e-4 * max_abs(point_.x)) sharpen_gradient();
    const bool futile = count >= trials - 1 && trials > 2 &&
                        next_.value - point_.value <= kSlight * std::abs(point_.value);
    return !stagnation_.add(point_.value, point_.gradient) && !futile;
  }

  // A step that is meant to reach a bound can miss it by rounding, on either side.
  void snap_to_bounds(Span x) const {
    const Proximal& box = objective_.proximal;
    for (Index j = 0; j < std::ssize(x); ++j) {
      if (direction_[j] == 0) continue;
      const double bound = direction_[j] > 0 ? box.upper[j] : box.lower[j];
      const double rounding = 4 * kEpsilon * (std::abs(x[j]) + std::abs(point_.x[j]));
      x[j] = std::abs(x[j] - bound) <= rounding ? bound : box.project(j, x[j]);
    }
  }

  Objective& objective_;
  Risk* risk_;
  Function* function_;
  Run run_;
  SecantModel model_;
  std::unique_ptr<Judge> judge_;
  LocalJudge* local_;
  Index adopted_ = 0;
  Point point_, next_;
  Stagnation stagnation_;
  Vector direction_;
};

}  // namespace

Outcome quasi_newton(Objective& objective, Vector x0, Settings settings, Index memory) {
  if (auto* risk = dynamic_cast<Risk*>(&objective)) {
    risk->centre_columns();
    risk->from_user(x0);
  }
  return QuasiNewton(objective, std::move(x0), std::move(settings), memory).solve();
}

}  // namespace gdfast
