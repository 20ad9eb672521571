#include "solvers/smooth/row_space_fit.hpp"

#include "objectives/kernel_space.hpp"
#include "solvers/smooth/row_space.hpp"

namespace gdfast {
namespace {

// The share of the value, and so about that of the coefficients, that a KernelSpace may cost.
constexpr double kKernelLoss = 1e-11;

struct Attempt {
  SmoothFit reduced;
  Point restored;

  double loss() const { return std::abs(restored.value - reduced.point.value); }
};

template <class Space>
Attempt attempt(Risk& risk, const Space& space, View x0, double tol, Strategy strategy) {
  const LossTraits& traits = risk.loss.traits;
  Risk reduced = space.reduced();
  // From zero every row of a piecewise quadratic loss has curvature. From elsewhere, the rows that
  // lack it would be won back a few at a time.
  const bool afresh = traits.convex && !traits.may_lack_minimum;
  Vector x = afresh ? Vector(reduced.size()) : space.reduce(x0);
  reduced.centre_columns();
  reduced.from_user(x);
  SmoothFit fit = fit_smooth(reduced, std::move(x), tol, {strategy});
  x = fit.point.x;
  reduced.to_user(x);
  return {std::move(fit), risk.at(space.restore(x))};
}

std::optional<Attempt> attempt_by_kernel(Risk& risk, View x0, double tol, bool to_rounding) {
  if (!KernelSpace::serves(risk)) return std::nullopt;
  const KernelSpace space(risk);
  if (!space.finite()) return std::nullopt;
  Attempt tried = attempt(risk, space, x0, tol, Strategy::automatic);
  const SmoothFit& fit = tried.reduced;
  const double share = to_rounding ? kKernelLoss : std::max(kKernelLoss, 1e-3 * tol);
  const double lost = risk.l2[0] > 0 ? tried.loss() : tried.restored.value;
  const bool sound =
      fit.verdict.status == Status::converged && lost <= share * fit.scale + fit.floor;
  return sound ? std::optional(std::move(tried)) : std::nullopt;
}

}  // namespace

SmoothFit fit_in_row_space(Risk& risk, View x0, double tol, bool to_rounding) {
  std::optional<Attempt> best = attempt_by_kernel(risk, x0, tol, to_rounding);
  if (!best) {
    risk.rows().check_finite();
    best = attempt(risk, RowSpace(risk), x0, tol, Strategy::cholesky);
  }
  SmoothFit& fit = best->reduced;
  fit.floor = 2 * best->loss() + 4 * kEpsilon * best->restored.value;
  fit.point = std::move(best->restored);
  fit.verdict.certified = false;
  return std::move(fit);
}

}  // namespace gdfast
