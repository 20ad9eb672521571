// A subgradient says little about the distance from a minimum at a kink, so the judge solves the
// problem by a method of its own, once, and measures the gap against that.
#include <string_view>

#include "data/columns.hpp"
#include "objectives/memory_rows.hpp"
#include "runtime/interrupt.hpp"
#include "solvers/coordinate/dual_ascent.hpp"
#include "solvers/judge.hpp"
#include "solvers/nonsmooth/column_screen.hpp"
#include "solvers/nonsmooth/interior_point.hpp"

namespace gdfast {
namespace {

constexpr const char* kAdvice =
    " The loss has a kink, around which a fixed step jumps for ever; use a decaying step, or the "
    "default method.";

// Whether dual ascent can serve, and is much quicker than factorising.
bool suits_dual_ascent(const KinkedRisk& kinked) {
  const Risk& risk = kinked.risk;
  const Matrix& X = kinked.data.X;
  const std::string_view loss = risk.loss.name;
  return X.by_rows && X.cols > (X.sparse() ? kDualSparseWidth : kDualDenseWidth) &&
         !risk.proximal.active() &&
         std::count(risk.l2.begin(), risk.l2.begin() + X.cols, 0.0) == 0 &&
         (loss == "hinge" || loss == "absolute" || loss == "quantile");
}

class KinkJudge final : public Judge {
 public:
  KinkJudge(Risk& risk, double tol) : risk_(risk), tol_(tol) {}

  std::optional<Verdict> check(const Point& point) override {
    const double value = point.value + risk_.proximal.value(point.x);
    // Solving costs some dozens of passes, so it waits until progress is slow.
    const bool slow = std::abs(previous_ - value) <= 10 * tol_ * value;
    previous_ = value;
    if (!risk_.dataset() || (!kinked_ && !slow)) return std::nullopt;
    if (!kinked_) solve();
    if (!(value - minimum_ <= 2 * tol_ * value + fit_.point.floor)) return std::nullopt;
    const Verdict verdict = conclude(point);
    return verdict.status == Status::converged ? std::optional(verdict) : std::nullopt;
  }

  Verdict conclude(const Point& point) override {
    const bool measurable = risk_.dataset() && std::isfinite(point.value);
    Verdict verdict = measurable ? measure(point.x) : verdict_on_gap(kNaN, tol_, false);
    if (verdict.status != Status::converged) verdict.message += kAdvice;
    return verdict;
  }

 private:
  void solve() {
    Dataset data = *risk_.dataset();
    data.X = store_.emplace(data.X).for_gram(first_indices(data.X.cols));
    kinked_.emplace(risk_, data);
    const Goal goal{tol_ / 30, tol_ / 3};
    if (suits_dual_ascent(*kinked_)) {
      Risk copy(std::make_shared<MemoryRows>(data), risk_.loss, risk_.layout, risk_.l2);
      const Outcome outcome =
          dual_ascent(copy, Vector(copy.size()), {.tol = goal.aim, .max_iter = 100'000}, 0);
      minimum_ = outcome.value;
      ascent_ = outcome.verdict;
    } else {
      fit_ = fit_by_columns(*kinked_, goal, [](const auto&) { return poll_interrupt(), true; });
      minimum_ = fit_.point.value + risk_.proximal.value(fit_.point.x);
    }
  }

  Verdict measure(const Vector& x) {
    if (!kinked_) solve();
    Assessment point = kinked_->evaluate(x);
    if (ascent_) {
      point.gap = std::max(point.value - minimum_, 0.0) + ascent_->gap * point.scale;
      return verdict_on_gap(point.relative_gap(), tol_, ascent_->certified);
    }
    if (fit_.dual.slopes.empty()) return verdict_on_gap(kNaN, tol_, false);
    kinked_->measure_gap(point, fit_.dual);
    return verdict_on(point, *kinked_, tol_);
  }

  Risk& risk_;
  const double tol_;
  double previous_ = kInfinity, minimum_ = 0;
  std::optional<ColumnStore> store_;
  std::optional<KinkedRisk> kinked_;
  KinkedFit fit_;
  std::optional<Verdict> ascent_;  // on `minimum_`, if dual ascent found it
};

}  // namespace

std::unique_ptr<Judge> make_kink_judge(Risk& risk, double tol) {
  return std::make_unique<KinkJudge>(risk, tol);
}

}  // namespace gdfast
