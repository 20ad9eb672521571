#include "solvers/descent/preconditioner.hpp"

namespace gdfast {
namespace {

// A model may cost this many passes, and more as the run goes on.
constexpr double kFreePasses = 8;
constexpr Index kLargestWideOrder = 2048;

}  // namespace

Preconditioner::Preconditioner(Objective& objective) : risk_(dynamic_cast<Risk*>(&objective)) {
  if (risk_ && !risk_->proximal.active()) plan_ = make_plan(*risk_, Strategy::lbfgs);
}

Stage Preconditioner::affordable_stage(Index moves) const {
  Stage best{Model::diagonal, 1};
  for (Stage stage : plan_.stages) {
    if (stage.model == Model::pooled && plan_.sample_rows > 0) {
      stage.cost *= static_cast<double>(risk_->rows().rows()) / plan_.sample_rows;
    }
    // More features than rows: the Hessian is larger than X, but may still be small.
    if (stage.model == Model::row_space && risk_->size() <= kLargestWideOrder) {
      const double ratio = static_cast<double>(risk_->size()) / risk_->rows().rows();
      stage = {Model::exact, std::min(stage.cost * ratio * ratio, 100.0)};
    }
    const bool whole = stage.model == Model::pooled || stage.model == Model::exact;
    if (whole && (plan_.tiny || stage.cost <= kFreePasses + moves)) best = stage;
  }
  return best;
}

bool Preconditioner::refresh(const Point& point, Index moves) {
  if (!risk_ || moves < due_) return false;
  const LossTraits& traits = risk_->loss.traits;
  const Stage stage = affordable_stage(moves);
  // Around a kink, full damping gives the weights of reweighted least squares, which never settle.
  due_ = moves + static_cast<Index>(std::max(traits.smooth ? moves / 4.0 : 0, 2 * stage.cost));
  if (metric_ && traits.quadratic && stage.model == model_) return false;
  model_ = stage.model;

  const bool pairs = traits.softmax && model_ == Model::exact;
  const Gram gram = model_ == Model::diagonal ? Gram::none : pairs ? Gram::pairs : Gram::pooled;
  const Request request = metric_request(point.x, gram, traits.smooth ? damping_ : 1);
  damping_ = std::max(damping_ / 10, kLeastDamping);
  const Sums& sums = risk_->sum(request);
  metric_ = gram == Gram::none ? diagonal_metric(*risk_, request, sums)
                               : cholesky_metric(*risk_, request, sums, model_ == Model::exact);
  if (risk_->proximal.active()) {
    inverse_ = metric_->diagonal;
    for (double& entry : inverse_) entry = 1 / std::max(entry, 1e-100);
  }
  return true;
}

void Preconditioner::apply(Span v) const {
  if (inverse_.empty() && metric_) metric_->apply(v);
  for (Index j = 0; j < std::ssize(inverse_); ++j) v[j] *= inverse_[j];
}

}  // namespace gdfast
