#include "solvers/coordinate/dual_ascent.hpp"

#include "solvers/coordinate/dual_iterate.hpp"
#include "solvers/hand_over.hpp"
#include "solvers/nonsmooth/interior_point.hpp"
#include "solvers/smooth/solve.hpp"

namespace gdfast {
namespace {

// The least relative gap that sums of this kind can show.
constexpr double kRounding = 1e-13;

// How many epochs the other method is worth.
double patience(const Risk& risk) {
  if (risk.loss.traits.smooth) return 50;  // where the two break even on text
  // Some 25 steps, each of which factorises a matrix of the smaller dimension; in nanoseconds.
  const Matrix& X = risk.dataset()->X;
  const double side = static_cast<double>(std::min(X.rows, X.cols)), values = X.stored() + X.rows;
  return std::min(200 + 25 * 0.004 * side * side * side / values, 20'000.0);
}

// Tells from the gaps so far whether the goal is more than `limit` epochs away.
class Pace {
 public:
  bool too_slow(double work, double gap, double goal, double limit) {
    least_ = std::min(least_, gap);
    if (work < 2 * marked_work_ + 0.04 * limit) return false;
    const double rate = std::log(marked_ / least_) / (work - marked_work_);
    marked_ = least_;
    marked_work_ = work;
    return work > 2 * limit || !(std::log(least_ / goal) <= rate * limit);
  }

 private:
  double least_ = kInfinity, marked_ = kInfinity, marked_work_ = 0;
};

// Leaves the verdict `stalled` if another method should take over.
Outcome ascend(Risk& risk, View x0, const Settings& settings, std::uint64_t seed) {
  Run run(risk, settings);
  DualIterate iterate(risk, x0, seed);
  const double tol = std::max(settings.tol, kRounding), limit = patience(risk);
  // A classifier's curvature falls as it fits, so its stiffness at the start says less.
  if (!(iterate.stiffness() < (risk.loss.traits.quadratic ? 0.15 : 0.4) * limit)) return {};
  const auto observe = [&](auto method) {
    const Vector x = run.observed() ? iterate.x() : Vector();
    method(x, run.observed() ? risk.evaluate(x, {}) : kNaN);
  };
  observe([&](View x, double value) { run.record(x, value); });
  const auto relative = [&](const DualSums& sums) {
    const double noise = risk.loss.traits.smooth ? kEpsilon * sums.value : 0;
    const double gap = std::max(sums.gap, 0.0) + noise;
    return gap == 0 ? 0 : gap / std::max(sums.bulk - gap, kTiny);
  };
  Pace pace;
  // An epoch's own estimate lags behind the gap at its end; `lag` is their ratio.
  double work = 0, audited_at = 0, previous = 0, lag = 0.5, gap = kInfinity;
  bool has_gradient = false;
  while (!(gap <= tol) && run.may_continue()) {
    work += iterate.awake_share() + 0.02;
    const DualSums sums = iterate.epoch();
    ++risk.gradient_count;
    const double estimate = sums.gap / std::max(sums.bulk, kTiny);
    const double expected =
        previous > estimate ? estimate * std::sqrt(estimate / previous) : estimate;
    previous = estimate;
    has_gradient = false;
    observe([&](View x, double value) { run.advance(x, value); });
    const bool promising = !(lag * expected > tol);
    const bool sleepers = iterate.awake_share() < 1;
    if (promising || (sleepers && work > audited_at + 3)) {
      has_gradient = promising;
      gap = relative(iterate.audit(promising));
      ++risk.value_count;
      audited_at = work += 0.5;
      if (promising) lag = std::clamp(gap / expected, 0.1, sleepers ? 1.0 : 10.0);
    }
    if (!std::isfinite(estimate)) break;
    if (pace.too_slow(work, sleepers ? gap : estimate, tol, limit)) break;
  }
  if (!has_gradient) gap = relative(iterate.audit(true));
  Point point = iterate.point();
  if (!std::isfinite(point.value)) risk.rows().check_finite();
  const bool known = run.iterations() > 0 && !std::isnan(gap);
  return run.finish(std::move(point),
                    verdict_on_gap(known ? gap : kInfinity, tol, !risk.layout.intercept));
}

}  // namespace

Outcome dual_ascent(Risk& risk, Vector x0, const Settings& settings, std::uint64_t seed) {
  Outcome outcome = ascend(risk, x0, settings, seed);
  if (outcome.verdict.status != Status::stalled) return outcome;
  // The coefficients of an unfinished dual can be far worse than the start.
  const bool cold = outcome.iterations == 0 || !(outcome.value < risk.evaluate(x0, {}));
  if (cold) outcome.x = std::move(x0);
  const bool smooth = risk.loss.traits.smooth;
  risk.value_count = risk.gradient_count = 0;
  outcome = hand_over(std::move(outcome), settings, [&](Vector x, const Settings& rest) {
    return smooth ? minimize_smooth(risk, std::move(x), rest, {.cold = cold})
                  : interior_point(risk, std::move(x), rest);
  });
  outcome.verdict.message += smooth ? " Newton's method" : " The interior point method";
  outcome.verdict.message += " took over, as the problem is too ill-conditioned for dual ascent.";
  return outcome;
}

}  // namespace gdfast
