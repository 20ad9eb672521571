#include "solvers/stochastic/epoch_judge.hpp"

#include "runtime/sentence.hpp"
#include "solvers/stochastic/batch_metric.hpp"

namespace gdfast {
namespace {

// Two samples of this share of the rows cost a few per cent of an epoch.
constexpr Index kSampleShare = 256, kLeastSample = 128, kLeastRows = 32 * kLeastSample;
// A sample can mislead, so a longer run, which can afford it, gets the close look.
constexpr Index kShortRun = 8;

}  // namespace

Risk curved_model(Risk risk, View x) {
  if (risk.loss.traits.smooth) return risk;
  // A parabola with a slope of 1 at the height of the mean loss stands in for the kinks.
  const double loss = risk.sum({.x = x, .gradient = false}).value;
  risk.loss = make_loss("squared", 0.25 / (loss > 0 ? loss : 1));
  return risk;
}

// The tol of a stop rule is absolute, and says little of the distance from a local minimum.
EpochJudge::EpochJudge(Objective& objective, StopRule stop, double tol)
    : objective_(objective),
      risk_(dynamic_cast<Risk*>(&objective)),
      stop_(stop),
      tol_(tol),
      judge_(make_judge(objective, stop == StopRule::optimal || convex() ? tol : 1e-3)) {}

std::optional<Verdict> EpochJudge::check(const Point& point, const Point* previous) {
  ++checks_;
  if (stop_ == StopRule::optimal) return far_verdict(point) ? std::nullopt : judge_->check(point);
  if (!previous) return std::nullopt;
  Vector step = point.x;
  add_scaled(step, -1, previous->x);
  objective_.to_user(step);
  const double change =
      stop_ == StopRule::step ? norm(step) : std::abs(whole(point) - whole(*previous));
  if (change >= tol_) return std::nullopt;
  Verdict verdict = conclude(point);
  if (verdict.status == Status::stalled) {
    verdict.message = "The stop rule ended the run too soon. " + verdict.message;
  }
  return verdict;
}

Verdict EpochJudge::conclude(const Point& point) {
  const auto far = far_verdict(point);
  return far ? *far : judge_->conclude(point);
}

// A close look at a large risk costs more than an epoch, and is not needed while one scaled step
// along the gradient promises more than tol. One sample of the rows scales the step, and another
// gives the curvature along it.
std::optional<Verdict> EpochJudge::far_verdict(const Point& point) const {
  if (!convex() || risk_->rows().rows() < kLeastRows || checks_ > kShortRun) return std::nullopt;
  const Dataset& data = *risk_->dataset();
  const std::vector<Index> rows =
      spread_rows(data.X, 2 * std::max(kLeastSample, data.X.rows / kSampleShare));
  std::vector<Index> halves[2];
  for (Index i = 0; i < std::ssize(rows); ++i) halves[i % 2].push_back(rows[i]);
  const auto sample = [&](int half) {
    return curved_model(risk_->over(take_rows(data, halves[half])), point.x);
  };

  Risk first = sample(0), second = sample(1);
  const Sums& sums = first.sum({.x = point.x, .gradient = false, .diagonal = true, .damping = 1});
  Vector diagonal = sums.diagonal, step(diagonal.size());
  for (double& entry : diagonal) {
    if (entry == 0) entry = 1 / kTiny;  // a column that the sample misses stays put
  }
  BatchMetric metric(risk_->layout, risk_->l2, risk_->proximal);
  metric.set_diagonal(diagonal, sums.coupling);
  const double slope = metric.propose(point.x, point.gradient, 1, step);
  double curvature =
      dot(step,
          second.sum({.x = point.x, .gradient = false, .directions = step, .damping = 1}).products);
  for (Index j = 0; j < std::ssize(step); ++j) curvature += 2 * risk_->l2[j] * step[j] * step[j];
  const double length = std::min(1.0, slope / curvature);
  const double gap = length * (slope - length * curvature / 2) / whole(point);
  if (!(gap > 1.5 * tol_ && curvature > 0)) return std::nullopt;
  return Verdict{Status::stalled,
                 sentence("The risk is estimated to be at least a relative ", gap,
                          " above its minimum, but tol is ", tol_, "."),
                 gap};
}

}  // namespace gdfast
