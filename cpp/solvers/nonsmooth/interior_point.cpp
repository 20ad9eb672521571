#include "solvers/nonsmooth/interior_point.hpp"

#include "kernels/vectors.hpp"
#include "solvers/nonsmooth/barrier.hpp"
#include "solvers/nonsmooth/working_set.hpp"

namespace gdfast {
namespace {

// The first keeps the coefficients of exactly collinear columns small. If it leaves an imbalance,
// the second tells apart columns that differ in their tenth digit.
constexpr double kDamping = 1e-14, kFineDamping = 1e-21;

// A fit ends when its relative gap and its imbalance are under these.
struct Goal {
  double gap, imbalance;

  bool met_by(const Assessment& point) const {
    return point.relative_gap() <= gap && point.imbalance <= imbalance;
  }
};

class Fit {
 public:
  Fit(const KinkedRisk& risk, Goal goal, const Proceed& proceed)
      : risk_(risk), goal_(goal), proceed_(proceed) {}

  KinkedFit run() && {
    const Index size = rows_in_doubt(risk_);
    if (worth_screening(size) && !NormalEquations::is_wide(risk_.design)) screen(size);
    if (!done()) descend(risk_.evaluate(risk_.start()));
    if (!done() && best_.point.imbalance > goal_.imbalance) damping_ = kFineDamping;
    // Rounding builds up along a long path; a new one from its end is short.
    for (int retry = 0; retry < 2 && !done() && std::isfinite(best_.point.gap); ++retry) {
      descend(Assessment(best_.point));
    }
    return std::move(best_);
  }

 private:
  // Below some thousands of rows a step costs too little for the bookkeeping to pay.
  bool worth_screening(Index size) const { return risk_.rows() > std::max<Index>(3 * size, 4000); }
  bool done() const { return stopped_ || goal_.met_by(best_.point); }

  // Fits a sample, and then the rows that it leaves in doubt until no other changes its side.
  void screen(Index size) {
    Dataset rows = take_rows(risk_.data, spread_rows(risk_.data.X, risk_.rows() / kSampling));
    if (rows.weight && max_abs({rows.weight, rows.weight + rows.X.rows}) == 0) return;
    std::optional<KinkedRisk> sample(std::in_place, risk_.risk, std::move(rows), &risk_);
    // A sample's optimum is itself about d / m from the true one.
    const Goal rough{0.02 * risk_.design.size() / sample->rows(), 1e6};
    Vector x = Fit(*sample, rough, proceed_).run().point.x;
    if (x.empty()) return;
    Assessment anchor = risk_.evaluate(std::move(x));
    if (!std::isfinite(anchor.value)) return;
    WorkingSet set(risk_, *sample);
    sample.reset();
    dual_.slopes.resize(risk_.kinks.count * risk_.rows());
    for (Index round = 0; !done() && worth_screening(size); ++round) {
      set.choose(anchor, size, dual_);
      if (set.rows.empty() || 2 * std::ssize(set.rows) > risk_.rows()) return;
      Assessment reached = descend(anchor, set.rows, dual_.gradient);
      if (done()) return;
      const Index crossings = reached.x.empty() ? risk_.rows() : set.note_crossings(reached, dual_);
      if (crossings == 0 && reached.imbalance > goal_.imbalance) damping_ = kFineDamping;
      const bool close = crossings < size / 8;
      // After a near miss the next fit has little way to go.
      size = close && round == 0 ? size / 4 : 2 * size;
      if (close || reached.scale < anchor.scale) anchor = std::move(reached);
    }
  }

  // Follows the central path of the given rows. Returns the last point that it assessed.
  Assessment descend(const Assessment& start, std::span<const Index> rows = {}, Vector held = {}) {
    held.resize(risk_.design.size());
    Barrier barrier(risk_, start, rows, held);
    dual_.slopes.resize(risk_.kinks.count * risk_.rows());
    const double held_at_start = dot(held, start.x);
    Assessment point;
    // The scale may shrink to nothing, so it is measured again at least every ten digits.
    const auto target_after = [&](const Assessment& last, double limit) {
      const double share = std::max(goal_.gap / 2, 1e-10);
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
      bool last = idle > 5 || steps > kMostSteps || !(barrier.gap() > 1e-12 * start.floor);
      if (excess > 1 && !last) {
        stopped_ = !proceed_([&] { return barrier.solution(); });
        last = stopped_ || !barrier.step(barrier.gap() <= target, damping_);
        // The held rows' losses cannot fall below zero: these rows are too few to stop the fit.
        if (!rows.empty() && dot(held, barrier.solution()) - held_at_start < -start.scale)
          return {};
        if (!last) continue;
      }
      point = risk_.evaluate(barrier.solution());
      barrier.write(dual_);
      risk_.measure_gap(point, dual_);
      keep_if_better(point);
      const bool crossed = !rows.empty() && point.gap > 100 * gap;
      if (last || done() || crossed || gap < point.floor / 8) return point;
      target = target_after(point, gap / 100);
      least_excess = kInfinity;
    }
  }

  void keep_if_better(const Assessment& point) {
    const auto rank = [&](const Assessment& a) {
      return std::pair{std::max(a.imbalance, goal_.imbalance), a.gap};
    };
    if (best_.point.x.empty() || rank(point) < rank(best_.point)) best_ = {point, dual_};
  }

  // Hard problems take about 60.
  static constexpr Index kMostSteps = 200;

  const KinkedRisk& risk_;
  const Goal goal_;
  const Proceed& proceed_;
  bool stopped_ = false;
  double damping_ = kDamping;
  Dual dual_;
  KinkedFit best_;
};

}  // namespace

KinkedFit fit_kinked(const KinkedRisk& risk, double tol, const Proceed& proceed) {
  return Fit(risk, {tol, 1}, proceed).run();
}

Verdict verdict_on(const Assessment& point, const KinkedRisk& risk, double tol) {
  // Conjugate gradients may leave an imbalance. After a factorisation, one means a hidden
  // direction.
  if (point.certified() || NormalEquations::is_wide(risk.design)) {
    return verdict_on_gap(point.relative_gap(), tol, point.certified());
  }
  return {.message =
              "No bound on the distance from the optimum was found. If columns are nearly "
              "collinear or hold extreme values, rescale or drop some, or add an l2 penalty."};
}

Outcome interior_point(Risk& risk, Vector x0, const Settings& settings) {
  risk.centre_columns();
  risk.from_user(x0);
  const KinkedRisk kinked(risk, *risk.dataset());
  Run run(risk, settings);
  if (run.observed()) run.record(x0, kinked.evaluate(x0).value);
  // A step is reported when the next is asked for, so that the last report is the result.
  bool unreported = false;
  const Proceed proceed = [&](const std::function<Vector()>& current) {
    if (unreported) {
      const Assessment point = run.observed() ? kinked.evaluate(current()) : Assessment{};
      run.advance(point.x, point.value);
    }
    return unreported = run.may_continue();
  };
  // The last steps each gain two digits or more, and tell zero coefficients from small ones.
  const bool cheap = kinked.data.X.stored() * kinked.design.size() < 1 << 17;
  const bool wide = NormalEquations::is_wide(kinked.design);
  const double aim =
      cheap ? 0 : std::min(settings.tol, wide && !risk.proximal.active() ? 1e-6 : 1e-9);
  auto [point, dual] = fit_kinked(kinked, aim, proceed);

  Verdict verdict = verdict_on(point, kinked, settings.tol);
  if (verdict.status != Status::converged) {
    Assessment given = kinked.evaluate(std::move(x0));
    const auto whole = [&](const Assessment& a) { return a.value + risk.proximal.value(a.x); };
    if (point.x.empty() || !(whole(point) <= whole(given))) {
      point = std::move(given);
      if (!dual.slopes.empty()) kinked.measure_gap(point, dual);
    }
    verdict = run.may_continue() || point.certified() ? verdict_on(point, kinked, settings.tol)
                                                      : verdict_on_gap(kNaN, settings.tol, false);
  }
  if (unreported) run.advance(point.x, point.value);
  risk.value_count = risk.gradient_count = run.iterations() + 1;
  if (verdict.status != Status::converged) return run.finish(risk.at(point.x), verdict);
  // Of the subgradients at the optimum, the one that proves it.
  for (Index j = 0; j < risk.size(); ++j) dual.gradient[j] += 2 * risk.l2[j] * point.x[j];
  return run.finish({std::move(point.x), std::move(dual.gradient), point.value}, verdict);
}

}  // namespace gdfast
