// Judges the iterates of a first-order method on a smooth convex risk.
#include "kernels/vectors.hpp"
#include "solvers/judge.hpp"
#include "solvers/smooth/curvature.hpp"
#include "solvers/smooth/solve.hpp"

namespace gdfast {
namespace {

// Finding the minimum costs about as much as this many checks' passes.
constexpr Index kPatience = 32;

// The decrement under a cheap model of the Hessian screens the points. Since far from the minimum
// no local model can be trusted, the first to come near is measured against Newton's method.
class SmoothJudge final : public Judge {
 public:
  SmoothJudge(const Risk& risk, double tol) : original_(risk), risk_(risk), tol_(tol) {
    risk_.centre_columns();
  }

  std::optional<Verdict> check(const Point& point) override {
    if (!best_ && ++checks_ < kPatience && screen(point) > 4 * tol_) return std::nullopt;
    find_minimum(point);
    if (best_->verdict.status == Status::unbounded) return best_->verdict;
    if (!(gap(point) <= tol_)) return std::nullopt;
    return verdict_on_gap(gap(point), tol_, false);
  }

  Verdict conclude(const Point& point) override {
    if (!best_ && !make_plan(risk_, Strategy::automatic).tiny) {
      const double estimate = screen(point);
      if (estimate > 4 * tol_) return verdict_on_gap(estimate, tol_, false);
    }
    find_minimum(point);
    if (best_->verdict.status == Status::unbounded) return best_->verdict;
    return verdict_on_gap(gap(point), tol_, false);
  }

 private:
  bool recentred() const { return original_.centre.empty() && !risk_.centre.empty(); }

  Vector centred(View x) const {
    Vector own(x.begin(), x.end());
    if (recentred()) risk_.from_user(own);
    return own;
  }

  double screen(const Point& point) {
    if (!curvature_) {
      Plan plan = make_plan(risk_, Strategy::automatic);
      if (plan.stages.front().cost > 2 || plan.stages.front().model == Model::row_space) {
        plan = make_plan(risk_, Strategy::conjugate_gradients);
      }
      curvature_.emplace(risk_, std::move(plan));
      curvature_->update(centred(point.x), false);
    }
    Vector gradient = point.gradient;
    for (Index k = 0; k < risk_.layout.outputs && recentred(); ++k) {
      const Span row = Span(gradient).subspan(k * risk_.layout.width(), risk_.layout.width());
      add_scaled(row.first(risk_.layout.features), -row.back(), risk_.centre);
    }
    const double decrease = curvature_->metric().decrement(gradient) / 2;
    return decrease > 0 ? decrease / std::max(point.value - decrease, 0.01 * point.value) : 0;
  }

  void find_minimum(const Point& near) {
    if (best_) return;
    best_ = fit_smooth(risk_, centred(near.x), tol_ / 100);
    if (recentred()) risk_.to_user(best_->point.x);
  }

  double gap(const Point& point) const {
    const SmoothFit& best = *best_;
    if (best.verdict.status != Status::converged && point.value <= best.point.value * (1 + tol_)) {
      return kNaN;
    }
    double excess = point.value - best.point.value;
    if (excess < 1e-12 * point.value) {
      // Too small for the values to show, so it is integrated from the slope.
      excess = 0;
      for (Index j = 0; j < std::ssize(point.x); ++j) {
        excess += point.gradient[j] * (point.x[j] - best.point.x[j]) / 2;
      }
    }
    excess = std::abs(excess) - best.floor;
    return (excess <= 0 ? 0 : excess / best.scale) + best.verdict.gap;
  }

  const Risk& original_;
  Risk risk_;
  double tol_;
  Index checks_ = 0;
  std::optional<Curvature> curvature_;
  std::optional<SmoothFit> best_;
};

}  // namespace

std::unique_ptr<Judge> make_smooth_judge(Risk& risk, double tol) {
  return std::make_unique<SmoothJudge>(risk, tol);
}

}  // namespace gdfast
