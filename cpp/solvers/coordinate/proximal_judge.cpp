// A slow method's point is judged against the minimum itself, which Newton steps from that point
// find at a small part of the method's cost.
#include "solvers/coordinate/coordinate_step.hpp"
#include "solvers/coordinate/working_set.hpp"
#include "solvers/judge.hpp"

namespace gdfast {
namespace {

class ProximalJudge final : public Judge {
 public:
  ProximalJudge(Risk& risk, double tol) : risk_(risk), tol_(std::max(tol, 1e-13)) {}

  std::optional<Verdict> check(const Point& point) override {
    const double value = point.value + risk_.proximal.value(point.x);
    const bool slowing = !(previous_ - value > 10 * tol_ * value);
    previous_ = value;
    if (!slowing) return std::nullopt;

    const double gap = gap_of(point);
    return gap <= tol_ ? std::optional(verdict(gap)) : std::nullopt;
  }

  Verdict conclude(const Point& point) override { return verdict(gap_of(point)); }

 private:
  Verdict verdict(double gap) const {
    if (best_ && best_->verdict.status == Status::unbounded) return best_->verdict;
    return verdict_on_gap(gap, tol_, false);
  }

  void find_minimum(Vector x) {
    risk_.to_user(x);
    best_ = WorkingSetSolver(risk_, 1).solve(std::move(x), {.tol = 0.01 * tol_});
    risk_.from_user(best_->x);
    const Sums& sums = risk_.sum({.x = best_->x, .gradient = false, .diagonal = true});
    best_value_ = risk_.penalise(sums, best_->x, {});
    scale_ = best_value_ - (sums.value - sums.bulk) + risk_.proximal.value(best_->x);
    floor_ = 1e4 * kEpsilon * kEpsilon * sums.curved_size;
  }

  double gap_of(const Point& point) {
    if (!std::isfinite(point.value)) return kInfinity;

    if (!best_) find_minimum(point.x);
    if (best_->verdict.status != Status::converged) return kInfinity;
    // Gross outliers round the values; convexity bounds their difference all the same.
    double excess = point.value - best_value_ + 4 * kEpsilon * point.value;
    if (!point.gradient.empty()) {
      double bound = 0;
      for (Index j = 0; j < risk_.size(); ++j) {
        bound += point.gradient[j] * (point.x[j] - best_->x[j]);
      }
      excess = std::min(excess, bound);
    }
    excess += penalty_change(risk_.proximal, best_->x, point.x) - floor_;
    return std::max(excess, 0.0) / std::max(scale_, kTiny) + best_->verdict.gap;
  }

  Risk& risk_;
  const double tol_;
  double previous_ = kInfinity;

  std::optional<Outcome> best_;  // with x in the risk's coordinates
  double best_value_ = 0, scale_ = 0, floor_ = 0;
};

}  // namespace

std::unique_ptr<Judge> make_proximal_judge(Risk& risk, double tol) {
  return std::make_unique<ProximalJudge>(risk, tol);
}

}  // namespace gdfast
