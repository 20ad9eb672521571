#include "solvers/nonsmooth/interior_point.hpp"

#include "objectives/centring.hpp"
#include "solvers/nonsmooth/column_screen.hpp"
#include "solvers/nonsmooth/normal_equations.hpp"

namespace gdfast {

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

Outcome interior_point(Risk& given_risk, Vector x0, const Settings& settings) {
  Risk risk = with_centred_columns(given_risk);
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
  auto [point, dual] = fit_by_columns(kinked, {aim, settings.tol}, proceed);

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
