#include "solvers/coordinate/working_set.hpp"

#include <numeric>
#include <utility>

#include "kernels/vectors.hpp"
#include "objectives/centring.hpp"
#include "solvers/coordinate/coordinate_step.hpp"
#include "solvers/judge.hpp"

namespace gdfast {
namespace {

// Up to this many features, all are taken at once.
constexpr Index kFewFeatures = 128;
// The working set may triple in a round, or gain this many. Faster growth saves passes on wide
// dense data, and loses as much on text.
constexpr Index kLeastGrowth = 256;

// Such a problem is solved to rounding.
bool is_tiny(const Risk& risk) { return risk.dataset() && risk.rows().stored() <= 20'000; }

// How far the gradient is past what keeps a parameter at zero, as a share of the penalty.
double urge(const Proximal& part, Index j, double gradient) {
  const bool up = !part.bounded() || part.upper[j] > 0, down = !part.bounded() || part.lower[j] < 0;
  const double pull = std::max(up ? -gradient : -kInfinity, down ? gradient : -kInfinity);
  return (pull - kink_of(part, j)) / std::max(kink_of(part, j), 1e-100);
}

}  // namespace

WorkingSetSolver::WorkingSetSolver(const Risk& risk, Index solves, bool secant)
    : risk_(with_centred_columns(risk)),
      secant_(secant || !(risk.dataset() || gram_fits(risk, risk.layout.features))) {
  risk_.centre_columns();
  Proximal& part = risk_.proximal;
  if (risk_.layout.scale) {
    part.lower.resize(size(), -kInfinity);
    part.upper.resize(size(), kInfinity);
    part.lower.back() = std::max(part.lower.back(), risk_.scale_floor);
    part.upper.back() = std::max(part.upper.back(), part.lower.back());
  }
  const Dataset* data = secant_ ? nullptr : risk_.dataset();
  takes_all_ = !data;
  if (!data) return;
  const Matrix& X = data->X;
  store_.emplace(X);
  // Finding the working set takes some passes, which a cheap Gram matrix of everything saves.
  // Beyond the cache, sweeps over dense columns take twice as long.
  const double slowness = !X.sparse() && X.stored() > 4'000'000 ? 2 : 1;
  const double passes = slowness * (risk_.loss.traits.quadratic ? 6.5 + 2 * solves : 4);
  const bool cheap = cost_of_gram(first_indices(X.cols)).first <= passes;
  if (cheap) sweeps_needed_ = std::max(sweeps_needed_, passes);
  Index pinned = 0;
  for (Index j = 0; j < X.cols && part.bounded(); ++j)
    pinned += part.lower[j] == 0 && part.upper[j] == 0;
  takes_all_ = (X.cols <= kFewFeatures || cheap) && pinned <= X.cols / 2;
  if (!X.by_rows && !takes_all_) columns_.emplace(risk_, Columns{X, first_indices(X.cols)});
}

void WorkingSetSolver::set_penalties(Vector l1, Vector l2) {
  const auto total = [](const Vector& v) { return std::reduce(v.begin(), v.end()); };
  const double step = (total(l1) - total(risk_.proximal.l1)) + (total(l2) - total(risk_.l2));
  step_ratio_ = penalty_step_ == 0 ? 0 : std::clamp(step / penalty_step_, 0.0, 1.0);
  penalty_step_ = step;
  risk_.proximal.l1 = std::move(l1);
  risk_.l2 = std::move(l2);
  if (part_) part_->copy_penalties(risk_);
}

Outcome WorkingSetSolver::solve(Vector x0, const Settings& settings) {
  if (!x0.empty()) {
    point_.x = std::move(x0);
    risk_.from_user(point_.x);
    risk_.proximal.project(point_.x);
    part_.reset();
  }
  risk_.value_count = risk_.gradient_count = 0;
  point_.gradient.resize(size());
  newton_ = {.point = {}, .damping = newton_.damping};
  Run run(risk_, settings);
  if (settings.history) run.record(point_.x, risk_.evaluate(point_.x, {}));
  Verdict verdict = descend(run);
  if (verdict.status == Status::non_finite) risk_.rows().check_finite();
  if (!risk_.loss.traits.convex) {
    if (verdict.status == Status::converged && part_->risk.size() > 0)
      verdict = judge_locally(settings.tol);
    verdict.gap = kNaN;
  }
  return run.finish(point_, std::move(verdict));
}

// The features outside the working set are held at zero with room to spare.
Verdict WorkingSetSolver::judge_locally(double tol) {
  if (!store_ || !part_->model->iterative())
    return make_local_judge(part_->risk, tol)->conclude(newton_.point);
  Subproblem whole(risk_, part_->features, store_->for_gram(part_->features));
  return make_local_judge(whole.risk, tol)->conclude(newton_.point);
}

Verdict WorkingSetSolver::descend(Run& run) {
  NewtonGoal goal{.tol = run.settings.tol, .to_rounding = is_tiny(risk_)};
  const auto advance = [&](const Point& point) {
    part_->expand(point.x, point_.x);
    run.advance(point_.x, point.value);
  };
  bool grow = false;
  if (!part_) {
    work_on(takes_all_ ? first_indices(risk_.layout.features) : support());
    goal.rough = true;
  } else {
    if (!works_on_all()) {
      update_gradient();
      goal.rough = revise_working_set(false) > std::ssize(part_->features) / 4;
    }
    extrapolate();
    // Only the sweeps that a Gram matrix would have saved count towards making one.
    sweeps_used_ = std::max(sweeps_used_ - cost_of_gram(part_->features).again, 0.0);
  }
  for (;;) {
    Risk& part = part_->risk;
    goal.rough &= !works_on_all();

    goal.max_sweeps = std::max(cost_of_gram(part_->features).first - sweeps_used_, 1.0);
    // A look at the other features is worth a fraction of the time spent on these.
    const double pass =
        store_ ? risk_.rows().stored() / (store_->stored(part_->features) + 1.0) : 0;
    goal.pause_after = works_on_all() ? kInfinity : 5 * pass;
    if (!newton_.evaluated) newton_.point.x = part_->restrict(point_.x);
    NewtonEnd end{.verdict = verdict_on_gap(0, goal.tol, true)};
    if (part.size() > 0) {
      end = proximal_newton(part, *part_->model, newton_, goal, run, advance);
    }
    risk_.value_count += std::exchange(part.value_count, 0);
    risk_.gradient_count += std::exchange(part.gradient_count, 0);
    if (part_->model->iterative() && risk_.loss.traits.quadratic) sweeps_used_ += end.sweeps;
    if (part_->model->iterative()) {
      sweeps_needed_ = std::max(sweeps_needed_, std::max(end.sweeps, sweeps_used_));
    }
    if (end.reason == NewtonEnd::needs_gram) {
      sweeps_needed_ = std::max(sweeps_needed_, 2 * cost_of_gram(part_->features).first);
      work_on(part_->features);
      continue;
    }
    if (works_on_all()) {
      point_ = newton_.point;
      return end.verdict;
    }
    update_gradient();
    if (!all_finite(point_.gradient)) risk_.rows().check_finite();
    const bool done = end.reason == NewtonEnd::verdict_reached;
    if (done && end.verdict.status > Status::converged && end.verdict.status < Status::stalled) {
      return end.verdict;
    }
    const Index missing = revise_working_set(grow);
    if (missing == 0 && done) return end.verdict;
    if (!run.may_continue()) return verdict_on_gap(kInfinity, run.settings.tol, false);
    // Once the set is nearly right it only grows, so that the search must end.
    grow |= missing <= std::ssize(part_->features) / 32;
    goal.rough = !grow;
  }
}

// Along a path the solution is nearly linear in the penalty, until a parameter meets a kink.
void WorkingSetSolver::extrapolate() {
  const Vector earlier = std::exchange(earlier_x_, point_.x);
  const LossTraits& traits = risk_.loss.traits;
  const bool pays =
      traits.quadratic ? part_->model->iterative() : traits.may_lack_minimum && traits.convex;
  if (earlier.empty() || !pays) return;
  for (Index p = 0; p < size(); ++p) {
    double& x = point_.x[p];
    const double ahead = x + step_ratio_ * (x - earlier[p]);
    if (is_free(risk_.proximal, p, x) && x != 0) {
      x = risk_.proximal.project(p, kink_of(risk_.proximal, p) > 0 && ahead * x < 0 ? 0 : ahead);
    }
  }
}

void WorkingSetSolver::update_gradient() {
  if (passed_x_ != point_.x) {
    if (columns_) columns_->run(point_.x, false, 0);
    const Sums& sums = columns_ ? columns_->sums : risk_.sum({.x = point_.x});
    passed_.value = sums.value;
    passed_.gradient = sums.gradient;
    passed_x_ = point_.x;
  }
  point_.value = risk_.penalise(passed_, point_.x, point_.gradient);
}

std::vector<Index> WorkingSetSolver::support() const {
  std::vector<Index> features;
  for (Index j = 0; j < risk_.layout.features; ++j) {
    bool used = false;
    for (Index k = 0; k < risk_.layout.outputs; ++k) {
      used |= point_.x[k * risk_.layout.width() + j] != 0;
    }
    if (used) features.push_back(j);
  }
  return features;
}

Index WorkingSetSolver::revise_working_set(bool grow) {
  const Layout& layout = risk_.layout;
  Vector urges(layout.features, -kInfinity);
  for (Index k = 0; k < layout.outputs; ++k) {
    for (Index j = 0, p = k * layout.width(); j < layout.features; ++j, ++p) {
      urges[j] = std::max(urges[j], urge(risk_.proximal, p, point_.gradient[p]));
    }
  }
  const auto is_missing = [&](Index j) { return urges[j] > kTie; };
  Index missing = std::ranges::count_if(urges, [](double value) { return value > kTie; });
  missing -= std::ranges::count_if(part_->features, is_missing);
  if (missing == 0) return 0;

  const std::vector<Index> kept = grow ? part_->features : support();
  for (const Index j : kept) urges[j] = kInfinity;
  // Features that are nearly wanted come too, as the next steps are likely to want them.
  const Index count = std::ssize(kept), spare = 32 + count / (grow ? 16 : 8);
  const Index wanted = count + std::min(std::max(kLeastGrowth, 2 * count), missing + spare);
  std::vector<Index> features = first_indices(layout.features);
  if (wanted < layout.features * 3 / 4) {
    std::nth_element(
        features.begin(), features.begin() + wanted, features.end(),
        [&](Index a, Index b) { return std::tie(urges[b], a) < std::tie(urges[a], b); });
    features.resize(wanted);
    std::ranges::sort(features);
  }
  work_on(std::move(features));
  return missing;
}

GramCost WorkingSetSolver::cost_of_gram(std::span<const Index> features) const {
  if (secant_) return {kInfinity, 0};
  return store_ ? gram_cost(risk_, std::ssize(features), store_->stored(features)) : GramCost{};
}

void WorkingSetSolver::work_on(std::vector<Index> features) {
  if (secant_) {
    part_.emplace(risk_, std::move(features), std::nullopt);
    part_->model = make_secant_model(part_->risk);
    return;
  }
  const bool slight = is_tiny(risk_) && std::ssize(features) * risk_.layout.outputs <= kFewFeatures;
  const bool gram = features.empty() || slight || cost_of_gram(features).first <= sweeps_needed_;
  const auto X = gram && store_ ? std::optional(store_->for_gram(features)) : std::nullopt;
  Subproblem& part = part_.emplace(risk_, std::move(features), X);
  part.model = gram ? make_gram_model(part.risk)
                    : make_column_model(part.risk, store_->view(part.features), root_);
  sweeps_used_ = 0;
  newton_.evaluated = false;
  newton_.lingering = 0;
}

bool WorkingSetSolver::works_on_all() const {
  return std::ssize(part_->features) == risk_.layout.features;
}

}  // namespace gdfast
