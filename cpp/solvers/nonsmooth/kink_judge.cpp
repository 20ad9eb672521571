// A subgradient says little about the distance from a minimum at a kink, so the judge finds a dual
// point of its own, once, and measures the duality gap against it.
#include "runtime/interrupt.hpp"
#include "solvers/coordinate/columns.hpp"
#include "solvers/judge.hpp"
#include "solvers/nonsmooth/column_screen.hpp"
#include "solvers/nonsmooth/interior_point.hpp"

namespace gdfast {
namespace {

constexpr const char* kAdvice =
    " The loss has a kink, around which a fixed step jumps for ever; use a decaying step, or the "
    "default method.";

class KinkJudge final : public Judge {
 public:
  KinkJudge(Risk& risk, double tol) : risk_(risk), tol_(tol) {}

  std::optional<Verdict> check(const Point& point) override {
    const double value = point.value + risk_.proximal.value(point.x);
    // The dual point costs some dozens of passes, so it waits until progress is slow.
    const bool slow = std::abs(previous_ - value) <= 10 * tol_ * value;
    previous_ = value;
    if (!risk_.dataset() || (!kinked_ && !slow)) return std::nullopt;
    if (!kinked_) fit();
    if (!(value - minimum_ <= 2 * tol_ * value + fit_.point.floor)) return std::nullopt;
    const Verdict verdict = conclude(point);
    return verdict.status == Status::converged ? std::optional(verdict) : std::nullopt;
  }

  Verdict conclude(const Point& point) override {
    Verdict verdict = verdict_on_gap(kNaN, tol_, false);
    if (risk_.dataset() && std::isfinite(point.value)) {
      if (!kinked_) fit();
      Assessment assessment = kinked_->evaluate(point.x);
      kinked_->measure_gap(assessment, fit_.dual);
      verdict = verdict_on(assessment, *kinked_, tol_);
    }
    if (verdict.status != Status::converged) verdict.message += kAdvice;
    return verdict;
  }

 private:
  void fit() {
    Dataset data = *risk_.dataset();
    data.X = store_.emplace(data.X).for_gram(all_columns(data.X));
    kinked_.emplace(risk_, std::move(data));
    fit_ = fit_by_columns(*kinked_, {tol_ / 30, tol_ / 3},
                          [](const auto&) { return poll_interrupt(), true; });
    minimum_ = fit_.point.value + risk_.proximal.value(fit_.point.x);
  }

  Risk& risk_;
  const double tol_;
  double previous_ = kInfinity, minimum_ = 0;
  std::optional<ColumnStore> store_;
  std::optional<KinkedRisk> kinked_;
  KinkedFit fit_;
};

}  // namespace

std::unique_ptr<Judge> make_kink_judge(Risk& risk, double tol) {
  return std::make_unique<KinkJudge>(risk, tol);
}

}  // namespace gdfast
