#include "solvers/smooth/gap_bound.hpp"

namespace gdfast {
namespace {

// The gap over the decrement: 1/2 for a parabola, and at most this within the loss's reach.
constexpr double kGapPerDecrement = 0.62;
// A margin for conjugate gradients, which approach the decrement from below.
constexpr double kIterativeSlack = 4;
// A decrement below this share of the risk, with steps that stay long, is a run to infinity.
constexpr double kVanished = 1e-15;
// The square of four roundings.
constexpr double kRoundingSquared = 16 * kEpsilon * kEpsilon;

}  // namespace

GapBound::GapBound(Risk& risk, Curvature& curvature, const Point& point, double tol, bool rough)
    : risk_(risk),
      curvature_(curvature),
      point_(point),
      tol_(tol),
      rough_(rough),
      reach_(risk.loss.traits.reach < kInfinity ? kInfinity : 0) {}

void GapBound::moved() {
  const Sums& sums = risk_.last_sums();
  scale_ = sums.bulk == sums.value ? point_.value : sums.bulk + risk_.l2_penalty(point_.x);
  curved_size_ = sums.curved_size;
}

void GapBound::stepped(double change, double length) {
  moved();
  reach_ = risk_.loss.traits.reach < kInfinity ? in_reaches(change) : 0;
  curvature_.stepped(length, reach_);
  // A step that was cut short says little about the next.
  reach_ /= std::min(length, 1.0);
}

// A local minimum also needs a negligible step.
double GapBound::target() const {
  return tol_ * scale_ * (risk_.loss.traits.convex ? 1 : 1e-3) + floor_;
}

void GapBound::measure(double decrement, bool modelled, bool exact) {
  decrement_ = decrement;
  // Rounding errors in the predictions. Cancellation among their terms enlarges them, but more than
  // a thousandfold is ill-conditioning and no excuse.
  const double terms = std::pow(curvature_.size_of_terms(point_.x), 2);
  const double predictions = risk_.loss.traits.quadratic ? curved_size_ : curvature_.curved_size();
  noise_ = kRoundingSquared * (predictions + terms + scale_);
  floor_ =
      kRoundingSquared * (predictions + std::min(terms, 1e6 * predictions)) + 4 * kEpsilon * scale_;

  local_ = exact ? kIterativeSlack : curvature_.slack();
  if (local_ < kInfinity) {
    local_ *= kGapPerDecrement *
              (exact || modelled ? decrement : curvature_.metric().decrement(point_.gradient));
  }
  if (rough_) local_ = decrement * (curvature_.is_hessian() ? 0.5 : 2);
  // The bound from the penalty is never below the decrement, so it can wait until that is small.
  proven_ =
      decrement < 100 * target() ? curvature_.penalty_decrement(point_.gradient) / 2 : kInfinity;
  // No loss is negative.
  if (point_.value <= floor_) proven_ = point_.value;
  if (std::min(local_, proven_) <= target() && out_of_range()) local_ = proven_ = kInfinity;
}

bool GapBound::examine(View direction, double first_value) {
  if (rough_ || proven_ <= target()) return false;
  // Losses that may lack a minimum are pure numbers, near 1 for a useless model.
  const bool vanished = decrement_ <= kVanished * std::min(first_value, std::max(scale_, 1.0));
  // A short last step vouches for the next one.
  if (!model_holds() && (vanished || local_ <= target())) {
    reach_ = reach_of(risk_, direction);
    if (risk_.loss.traits.may_lack_minimum && vanished && !model_holds()) {
      Vector penalised_part(direction.begin(), direction.end());
      for (Index j = 0; j < risk_.size(); ++j) penalised_part[j] *= risk_.l2[j] > 0;
      if (reach_of(risk_, penalised_part) < 0.1) return true;
    }
  }
  // A sample overweights a far-out row that it holds, and shortens that row's steps as much.
  const double overweight = curvature_.overweight();
  if (overweight > 1 && local_ <= target() && reach_ * overweight > 1) {
    reach_ = std::max(reach_, overweight * reach_of(*curvature_.sample(), direction));
  }
  return false;
}

bool GapBound::blind() const {
  return decrement_ <= 1e-3 * target() && proven_ > 1e6 * decrement_ && local_ > target();
}

bool GapBound::out_of_range() const {
  const Vector& diagonal = curvature_.metric().diagonal;
  for (Index j = 0; j < risk_.size(); ++j) {
    const bool seen = diagonal[j] > kTiny && diagonal[j] < kInfinity && point_.value > kTiny;
    if (!seen && point_.gradient[j] != 0) return true;
  }
  return false;
}

Verdict GapBound::verdict() const {
  // Without a bound, the decrement is the best guess, but it cannot make a success.
  const double excess = (gap() < kInfinity ? gap() : decrement_) - floor_;
  const double share = excess > 0 ? std::min(excess, point_.value) / scale_ : 0;
  if (!reached() && share <= tol_) {
    return {Status::stalled,
            "The gradient is small, but the curvature changes too fast to bound the distance from "
            "the minimum.",
            share};
  }
  return verdict_on_gap(share, tol_, reached() && gap() == proven_ && !risk_.layout.intercept);
}

// The local model can be trusted only if its steps leave the rows' curvatures much as they are:
// one far-out row can supply nearly all of the Hessian now and none of it a step later.
bool GapBound::model_holds() const { return rough_ || reach_ <= 1; }

double GapBound::gap() const { return std::min(proven_, model_holds() ? local_ : kInfinity); }

double GapBound::in_reaches(double change) const {
  return change / (risk_.loss.traits.reach * (risk_.layout.scale ? point_.x.back() : 1));
}

double GapBound::reach_of(Risk& rows, View step) const {
  return in_reaches(rows.sum({.x = point_.x, .gradient = false, .step = step}).reach);
}

}  // namespace gdfast
