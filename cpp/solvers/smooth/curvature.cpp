#include "solvers/smooth/curvature.hpp"

#include <numeric>

namespace gdfast {
namespace {

// A robust loss has no curvature far from the data, so its first steps are reweighted least
// squares.
bool starts_damped(const LossTraits& traits) {
  return traits.fits_scale || (traits.max_curvature == 1 && !traits.quadratic && traits.convex);
}

bool all_penalised(const Risk& risk) {
  const View l2 = View(risk.l2).first(risk.layout.features);
  return risk.loss.traits.convex && !risk.layout.scale && !l2.empty() &&
         *std::min_element(l2.begin(), l2.end()) > 0;
}

}  // namespace

Curvature::Curvature(Risk& risk, Plan plan)
    : risk_(risk),
      plan_(std::move(plan)),
      damping_(starts_damped(risk.loss.traits) ? 0.1 : kLeastDamping) {}

Risk* Curvature::sample() {
  if (sample_) return &*sample_;
  if (plan_.sample_rows > 0) {
    const Dataset& data = *risk_.dataset();
    sample_ = risk_.over(take_rows(data, spread_rows(data.X, plan_.sample_rows)));
  } else if (auto rows =
                 risk_.loss.traits.quadratic ? nullptr : risk_.rows().sample(risk_.size())) {
    sample_ = risk_.over(std::move(rows));
  }
  if (sample_) sample_->trust_values();
  return sample_ ? &*sample_ : nullptr;
}

bool Curvature::on_sample() const {
  return model() == Model::sampled || (model() == Model::pooled && plan_.sample_rows > 0);
}

Gram Curvature::gram() const {
  if (model() == Model::diagonal || model() == Model::row_space) return Gram::none;
  return risk_.loss.traits.softmax && model() != Model::pooled ? Gram::pairs : Gram::pooled;
}

bool Curvature::due() const {
  if (stale_) return true;
  if (risk_.loss.traits.quadratic) return false;
  const double cost = plan_.stages[stage_].cost;
  // A preconditioner changes less and less, so it is rebuilt at ever longer intervals.
  if (!is_hessian()) return age_ >= std::max(2 * cost, 0.7 * steps_);
  // Many rows elsewhere, and a start from their sample: a Hessian costs more than the round trip.
  if (sample_ && !risk_.dataset()) return drift_ > 2;
  return cost < (model() == Model::exact ? 8 : 1) || plan_.tiny ||
         (age_ >= cost * (model() == Model::exact ? 0.5 : 1) && drift_ > 1);
}

Request Curvature::model_request(View x) const {
  Request request = metric_request(x, gram(), damping_);
  request.single = plan_.stages[stage_].single && !needs_double_;
  return request;
}

Request Curvature::request(View x) const {
  return due() && !on_sample() ? model_request(x) : Request{.x = x};
}

bool Curvature::update(View x, bool fresh_sums) {
  if (fresh_sums) weight_ = risk_.last_sums().weight;
  if (model() == Model::row_space || !due()) return false;
  const Request wanted = model_request(x);
  Risk& source = on_sample() ? *sample() : risk_;
  const Sums& last = source.last_sums();
  const bool gathered =
      fresh_sums && !on_sample() && !(wanted.diagonal ? last.diagonal : last.gram).empty();
  const Sums& sums = gathered ? last : source.sum(wanted);
  built_weight_ = sums.weight;
  curved_size_ = sums.curved_size;
  if (wanted.diagonal) {
    metric_ = diagonal_metric(risk_, wanted, sums);
    if (all_penalised(risk_)) penalty_ = penalty_metric(risk_, sums);
  } else {
    metric_ = cholesky_metric(source, wanted, sums, model() == Model::exact);
    if (!metric_) {
      needs_double_ = stale_ = true;
      return update(x, false);
    }
  }
  single_ = wanted.single;
  stale_ = false;
  built_damping_ = damping_;
  drift_ = age_ = 0;
  // A sample has missed a rare column, or cannot tell whether it has.
  if (!metric_->complete && model() == Model::sampled) {
    next_stage();
    update(x, false);
  } else if (model() == Model::pooled && (!metric_->complete || !penalty_)) {
    const Request plain = metric_request(x, Gram::none, damping_);
    const Sums& whole = risk_.sum(plain);
    if (all_penalised(risk_)) penalty_ = penalty_metric(risk_, whole);
    if (!metric_->complete) metric_ = diagonal_metric(risk_, plain, whole);
  }
  roots_ = metric_->diagonal;
  for (double& entry : roots_) entry = std::sqrt(entry);
  return true;
}

void Curvature::stepped(double length, double reach) {
  ++age_;
  ++steps_;
  drift_ += reach;
  if (risk_.loss.traits.quadratic) return;
  if (length < 0.1 && is_hessian()) {
    damping_ = std::clamp(30 * damping_, 1e-3, 1.0);
  } else if (length > 0.5) {
    damping_ = damping_ > 1e-3 ? damping_ / 10 : kLeastDamping;
  }
}

void Curvature::drop_damping() {
  stale_ |= built_damping_ > kLeastDamping && !risk_.loss.traits.quadratic;
  damping_ = kLeastDamping;
}

void Curvature::review(double decrement, double target) {
  decrements_.push_back(decrement);
  const Index steps = std::ssize(decrements_) - 1;
  if (stage_ + 1 == std::ssize(plan_.stages) || steps < 2) return;
  // A loss that is not quadratic will need the next model more than once.
  const double price = 2 + plan_.stages[stage_ + 1].cost * (risk_.loss.traits.quadratic ? 1 : 2);
  const Index span = (steps + 1) / 2;
  const double rate = std::log(decrements_[steps - span] / decrement) / span;
  const bool slow = !(rate * price > std::log(decrement / target));
  // On a quadratic the early rate is a better guide.
  if ((slow && steps >= price / (risk_.loss.traits.quadratic ? 10 : 4)) || steps >= 3 * price)
    next_stage();
}

void Curvature::next_stage() {
  ++stage_;
  stale_ = true;
  decrements_.clear();
}

bool Curvature::improve() {
  drop_damping();
  stale_ |= age_ > 0 && is_hessian() && drift_ > 0.1;
  if (stale_) return true;
  if (stage_ + 1 == std::ssize(plan_.stages)) return false;
  next_stage();
  return true;
}

// The rows of a sample are among all rows, and curvature changes by at most e^(reach / 2).
double Curvature::slack() const {
  if (!is_hessian() || built_damping_ > kLeastDamping) return kInfinity;
  return overweight() * std::exp(drift_ / 2);
}

double Curvature::size_of_terms(View x) const {
  return std::transform_reduce(x.begin(), x.end(), roots_.begin(), 0.0, std::plus(),
                               [](double value, double root) { return std::abs(value) * root; });
}

double Curvature::penalty_decrement(View gradient) const {
  return penalty_ ? penalty_->decrement(gradient) : kInfinity;
}

}  // namespace gdfast
