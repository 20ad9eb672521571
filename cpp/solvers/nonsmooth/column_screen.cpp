#include "solvers/nonsmooth/column_screen.hpp"

#include "data/columns.hpp"
#include "objectives/kernel_space.hpp"
#include "objectives/memory_rows.hpp"
#include "solvers/nonsmooth/normal_equations.hpp"

namespace gdfast {
namespace {

// A step on this many columns costs little more than a step on none.
constexpr Index kLeastGrowth = 128;

// How much more the gradient would have to pull to move parameter j from zero, in units of its
// column. Minus infinity for a parameter that nothing holds there.
double hold_on(const KinkedRisk& risk, Index j, double gradient) {
  const Proximal& proximal = risk.risk.proximal;
  const double l1 = proximal.penalised() ? proximal.l1[j] : 0;
  const double lower = proximal.project(j, -kInfinity), upper = proximal.project(j, kInfinity);
  if (lower > 0 || upper < 0 || (l1 == 0 && lower < 0 && upper > 0)) return -kInfinity;
  if (risk.column_size[j] == 0) return kInfinity;
  return std::min(upper > 0 ? l1 + gradient : kInfinity, lower < 0 ? l1 - gradient : kInfinity) /
         risk.column_size[j];
}

// Fits a smaller risk over the same rows, and judges its expanded point on the whole.
KinkedFit fit_through(const KinkedRisk& whole, const Risk& part,
                      const std::function<Vector(const Vector&)>& expand, Goal goal,
                      const Proceed& proceed) {
  KinkedFit fit = fit_by_rows({part, *part.dataset()}, goal, [&](const auto& current) {
    return proceed([&] { return expand(current()); });
  });
  fit.point = whole.evaluate(expand(fit.point.x));
  if (fit.dual.slopes.empty()) return fit;
  fit.dual.gradient = whole.gradient_of(fit.dual.slopes);
  whole.measure_gap(fit.point, fit.dual);
  return fit;
}

KinkedFit fit_on(const KinkedRisk& whole, std::vector<Index> kept, Goal goal,
                 const Proceed& proceed) {
  const Risk& risk = whole.risk;
  const auto pick = [&](const Vector& values) {
    Vector picked(values.empty() ? 0 : kept.size());
    for (Index k = 0; k < std::ssize(picked); ++k) picked[k] = values[kept[k]];
    return picked;
  };
  const auto expand = [&](const Vector& picked) {
    Vector x(risk.size());
    for (Index k = 0; k < std::ssize(picked); ++k) x[kept[k]] = picked[k];
    return x;
  };
  ColumnStore store(whole.data.X);
  Dataset data = whole.data;
  data.X = store.for_gram(kept);
  const Vector centre = pick(risk.centre);
  if (risk.layout.intercept) kept.push_back(risk.layout.features);
  Risk part(std::make_shared<MemoryRows>(data), risk.loss, {data.X.cols, 1, risk.layout.intercept},
            pick(risk.l2));
  part.centre = centre;
  part.proximal = {pick(risk.proximal.l1), pick(risk.proximal.lower), pick(risk.proximal.upper)};
  return fit_through(whole, part, expand, goal, proceed);
}

bool is_best_in_row_span(const KinkedRisk& whole) {
  const Matrix& X = whole.data.X;
  return !X.sparse() && X.cols > std::max<Index>(2 * X.rows, 128) &&
         !NormalEquations::is_iterative(whole.design) && !whole.risk.proximal.active() &&
         KernelSpace::serves(whole.risk);
}

KinkedFit fit_in_row_span(const KinkedRisk& whole, Goal goal, const Proceed& proceed) {
  const KernelSpace space(whole.risk);
  if (!space.finite()) return {};
  return fit_through(
      whole, space.reduced(), [&](const Vector& x) { return space.restore(x); }, goal, proceed);
}

}  // namespace

KinkedFit fit_by_columns(const KinkedRisk& risk, Goal goal, const Proceed& proceed) {
  const Index d = risk.data.X.cols;
  bool stopped = false;
  const Proceed watched = [&](const auto& current) { return !(stopped = !proceed(current)); };
  if (is_best_in_row_span(risk)) {
    KinkedFit fit = fit_in_row_span(risk, goal, watched);
    if (stopped || goal.allows(fit.point, goal.tol)) return fit;
  }
  if (d < 4 * kLeastGrowth || !risk.risk.proximal.active()) return fit_by_rows(risk, goal, proceed);
  KinkedFit fit{risk.evaluate(risk.start()), {}};
  Vector gradient = risk.risk.over(risk.data).at(fit.point.x).gradient;
  std::vector<char> taken(d);
  for (Index round = 0;; ++round) {
    // The first rounds drop the columns that end at zero. Then the set only grows, so it must end.
    std::vector<Index> kept;
    std::vector<std::pair<double, Index>> others;
    for (Index j = 0; j < d; ++j) {
      const double hold = hold_on(risk, j, gradient[j]);
      if (fit.point.x[j] != 0 || !(hold > -kInfinity) || (taken[j] && round > 4)) {
        kept.push_back(j);
      } else {
        others.emplace_back(hold, j);
      }
    }
    std::sort(others.begin(), others.end());
    const Index wanting = std::ranges::count_if(others, [](auto other) { return other.first < 0; });
    const Index growth =
        std::min(std::max(std::ssize(kept), 2 * kLeastGrowth), 2 * wanting + kLeastGrowth);
    if (2 * (std::ssize(kept) + growth) > d) return fit_by_rows(risk, goal, proceed);
    for (Index k = 0; k < growth; ++k) kept.push_back(others[k].second);
    std::sort(kept.begin(), kept.end());
    std::fill(taken.begin(), taken.end(), false);
    for (const Index j : kept) taken[j] = true;

    fit = fit_on(risk, std::move(kept), goal, watched);
    if (stopped || fit.dual.slopes.empty()) return fit;
    if (goal.allows(fit.point, goal.aim)) return fit;
    gradient = fit.dual.gradient;
    bool complete = true;
    for (Index j = 0; j < d; ++j) complete &= taken[j] || !(hold_on(risk, j, gradient[j]) < 0);
    if (complete) return fit;
  }
}

}  // namespace gdfast
