#include "solvers/nonsmooth/kinked_fit.hpp"

#include "kernels/vectors.hpp"
#include "solvers/nonsmooth/barrier.hpp"
#include "solvers/nonsmooth/normal_equations.hpp"
#include "solvers/nonsmooth/row_screen.hpp"

namespace gdfast {
namespace {

// The first keeps the coefficients of exactly collinear columns small. If it leaves an imbalance,
// the second tells apart columns that differ in their tenth digit.
constexpr double kDamping = 1e-14, kFineDamping = 1e-21;

class Fit {
 public:
  Fit(const KinkedRisk& risk, Goal goal, const Proceed& proceed, bool& stopped)
      : risk_(risk), goal_(goal), proceed_(proceed), stopped_(stopped) {}

  KinkedFit run() && {
    if (const auto sample = RowScreen::sample_of(risk_); !sample.empty()) screen(sample);
    if (!good_enough()) descend(risk_.evaluate(risk_.start()));
    if (NormalEquations::is_iterative(risk_.design)) return std::move(best_);
    hasty_ = false;
    if (!done() && best_.point.imbalance > goal_.imbalance) damping_ = kFineDamping;
    // Rounding builds up along a long path; a new one from its end is short.
    for (int retry = 0; retry < 2 && !good_enough() && std::isfinite(best_.point.gap); ++retry) {
      descend(Assessment(best_.point));
    }
    return std::move(best_);
  }

 private:
  bool done() const { return stopped_ || goal_.allows(best_.point, goal_.aim); }
  bool good_enough() const { return stopped_ || goal_.allows(best_.point, goal_.tol); }

  // Fits a sample, and then the rows that it leaves in doubt until no other changes its side.
  void screen(std::span<const Index> rows) {
    std::optional<KinkedRisk> sample(std::in_place, risk_.risk, take_rows(risk_.data, rows),
                                     &risk_);
    // A sample's optimum is itself about d / m from the true one.
    const double gap = 0.05 * risk_.design.size() / sample->rows();
    const Goal rough{gap, gap, 1e8};
    Assessment anchor = risk_.evaluate(Fit(*sample, rough, proceed_, stopped_).run().point.x);
    if (stopped_) best_.point = anchor;
    if (stopped_ || !std::isfinite(anchor.value)) return;
    RowScreen set(risk_, *sample);
    sample.reset();
    Index size = set.approach(anchor);
    dual_.slopes.resize(risk_.kinks.count * risk_.rows());
    for (Index round = 0; 3 * size < risk_.rows(); ++round) {
      set.choose(anchor, size, dual_);
      if (set.rows.empty() || 2 * std::ssize(set.rows) > risk_.rows()) return;
      Assessment reached = descend(anchor, set.rows, dual_.gradient);
      if (done()) return;
      const Index crossings = reached.x.empty() ? risk_.rows() : set.note_crossings(reached, dual_);
      if (crossings == 0 && good_enough()) return;
      if (crossings == 0 && reached.imbalance > goal_.imbalance) damping_ = kFineDamping;
      const bool close = crossings < size / 8;
      // After a near miss the next fit has little way to go.
      size = !close ? 3 * size : round == 0 ? size / 2 : 3 * size / 2;
      if (close || reached.scale < anchor.scale) anchor = std::move(reached);
    }
  }

  // Follows the central path of the given rows. Returns the last point that it assessed.
  Assessment descend(const Assessment& start, std::span<const Index> rows = {}, Vector held = {}) {
    held.resize(risk_.design.size());
    Barrier barrier(risk_, start, rows, held, hasty_);
    dual_.slopes.resize(risk_.kinks.count * risk_.rows());
    const double held_at_start = dot(held, start.x);
    Assessment point;
    // The scale may shrink to nothing, so it is measured again at least every ten digits.
    const auto target_after = [&](const Assessment& last, double limit) {
      const double share = std::max(goal_.aim / 2, 1e-10);
      return std::max(std::min(share * last.scale, limit), last.floor / 16);
    };
    double target = target_after(start, barrier.gap() / 100), least_excess = kInfinity;
    for (Index steps = 0, idle = 0;; ++steps) {
      const PenaltyGap penalty = barrier.penalty_gap();
      const double gap = barrier.gap() + penalty.gap;
      const double excess = std::max(gap / target, penalty.imbalance / goal_.imbalance);
      // Once the products are negligible, only the balance can improve, and it should do so fast.
      idle = excess < least_excess / 2 || barrier.gap() > target ? 0 : idle + 1;
      least_excess = std::min(least_excess, excess);
      // Hard problems take about 60 steps. Chosen rows that take more are the wrong ones.
      bool last =
          idle > 5 || steps > (rows.empty() ? 200 : 60) || !(barrier.gap() > 1e-12 * start.floor);
      if (excess > 1 && !last) {
        stopped_ = !proceed_([&] { return barrier.solution(); });
        last = stopped_ || !barrier.step(barrier.gap() <= target, damping_);
        // The held rows' losses cannot fall below zero: these rows are too few to stop the fit.
        const bool runaway =
            !rows.empty() && !last && dot(held, barrier.solution()) - held_at_start < -start.scale;
        if (runaway) return {};
        if (!last) continue;
      }
      barrier.write(dual_);
      point = assess(barrier.solution());
      const bool crossed = !rows.empty() && point.gap > 100 * gap;
      if (last || done() || crossed || gap < point.floor / 8) {
        // Exact zeros give way where they cost more than tol.
        if (rows.empty() && !good_enough() && risk_.risk.proximal.active()) assess(barrier.point());
        return point;
      }
      target = target_after(point, gap / 100);
      least_excess = kInfinity;
    }
  }

  // Also keeps the best point.
  Assessment assess(Vector x) {
    Assessment point = risk_.evaluate(std::move(x));
    risk_.measure_gap(point, dual_);
    const auto rank = [&](const Assessment& a) {
      return std::pair{std::max(a.imbalance, goal_.imbalance), a.gap};
    };
    if (best_.point.x.empty() || rank(point) < rank(best_.point)) best_ = {point, dual_};
    return point;
  }

  const KinkedRisk& risk_;
  const Goal goal_;
  const Proceed& proceed_;
  bool& stopped_;  // shared with the fits to samples
  double damping_ = kDamping;
  bool hasty_ = true;
  Dual dual_;
  KinkedFit best_;
};

}  // namespace

KinkedFit fit_by_rows(const KinkedRisk& risk, Goal goal, const Proceed& proceed) {
  bool stopped = false;
  // Iterating to the last digit of the balance can take far longer than the rest of the fit.
  if (NormalEquations::is_iterative(risk.design)) goal.imbalance = 1e300;
  KinkedFit fit = Fit(risk, goal, proceed, stopped).run();
  const double whole = fit.point.value + risk.risk.proximal.value(fit.point.x);
  if (stopped || goal.allows(fit.point, goal.tol) || !(whole < 1e-5 * risk.spread)) return fit;

  // So faint a penalty is lost in the rounding of the rows' terms. But it leaves no loss, and then
  // a far stronger one has the same minimiser, and slopes in proportion.
  const double factor = 1e-4 * risk.spread / whole;
  Risk stronger = risk.risk;
  scale(stronger.l2, factor);
  scale(stronger.proximal.l1, factor);
  KinkedFit other =
      Fit({stronger, risk.data, &risk}, {0, goal.tol / factor, goal.imbalance}, proceed, stopped)
          .run();
  if (other.dual.slopes.empty()) return fit;
  scale(other.dual.slopes, 1 / factor);
  scale(other.dual.gradient, 1 / factor);
  other.point = risk.evaluate(std::move(other.point.x));
  risk.measure_gap(other.point, other.dual);
  return goal.allows(other.point, goal.tol) ? other : fit;
}

}  // namespace gdfast
