// For any |s| <= 1, a row's loss is at least 2 epsilon s r + scale (1 - epsilon^2 s^2). So the dual
// of the absolute loss bounds this risk too, if the mean of epsilon^2 s^2 is at most 1.
#include "solvers/nonsmooth/collapsed_scale.hpp"

#include "data/columns.hpp"
#include "kernels/vectors.hpp"
#include "objectives/centring.hpp"
#include "solvers/nonsmooth/column_screen.hpp"
#include "solvers/nonsmooth/normal_equations.hpp"

namespace gdfast {
namespace {

// Not tuned: it gives a fit that keeps its scale a chance to end before the dearer check.
constexpr Index kPatience = 25;

bool may_collapse(const Risk& risk) {
  if (!risk.layout.scale || !risk.dataset()) return false;
  const Matrix& X = risk.dataset()->X;
  // A row that is missed has s^2 = 1, and no more rows than parameters can be fitted.
  const double missed = 1 - static_cast<double>(risk.layout.width()) / X.rows;
  return missed * risk.loss.parameter * risk.loss.parameter < 1 &&
         risk.proximal.project(risk.size() - 1, risk.scale_floor) == risk.scale_floor &&
         !NormalEquations::is_iterative(Design(X, {}, risk.layout.intercept));
}

// The risk at a scale of zero, over 2 epsilon.
Risk absolute_risk(Risk risk) {
  const double factor = 0.5 / risk.loss.parameter;
  risk.loss = make_loss("absolute", 0);
  risk.layout.scale = false;
  for (Vector* v : {&risk.l2, &risk.proximal.l1, &risk.proximal.lower, &risk.proximal.upper}) {
    if (!v->empty()) v->pop_back();
  }
  scale(risk.l2, factor);
  scale(risk.proximal.l1, factor);
  return risk;
}

std::optional<Outcome> fit_collapsed(const Risk& given_risk, Vector x, const Settings& settings) {
  Risk risk = with_centred_columns(given_risk);
  const Risk absolute = absolute_risk(risk);
  Dataset data = *risk.dataset();
  ColumnStore store(data.X);
  data.X = store.for_gram(first_indices(data.X.cols));
  const KinkedRisk kinked(absolute, data);
  Run run(risk, settings);
  const Goal goal{std::min(settings.tol, 1e-9), settings.tol};
  auto [point, dual] =
      fit_by_columns(kinked, goal, [&](const auto&) { return run.may_continue(); });
  if (!goal.allows(point, goal.tol)) return std::nullopt;
  const double epsilon = risk.loss.parameter;
  double pull = 0;
  for (Index i = 0; i < kinked.rows(); ++i) {
    pull += kinked.weight(i) * std::pow(epsilon * dual.slopes[i], 2);
  }
  if (!(pull <= 1)) return std::nullopt;

  risk.from_user(x);
  if (settings.history) run.record(x, risk.evaluate(x, {}));
  // Of the gradients near the kinks, the one that proves the minimum.
  Point end{std::move(point.x), std::move(dual.gradient)};
  scale(end.gradient, 2 * epsilon);
  end.x.push_back(risk.scale_floor);
  end.gradient.push_back(1 - pull);
  for (Index j = 0; j < risk.size(); ++j) end.gradient[j] += 2 * risk.l2[j] * end.x[j];
  end.value = risk.evaluate(end.x, {});
  run.advance(end.x, end.value);
  Verdict verdict = verdict_on_gap(point.relative_gap(), settings.tol, false);
  verdict.message += " The scale has collapsed, and the interior point method took over.";
  return run.finish(std::move(end), std::move(verdict));
}

}  // namespace

Outcome minding_collapse(const Risk& risk, Vector x0, const Settings& settings,
                         const Solve& solve) {
  if (settings.max_iter <= kPatience || !may_collapse(risk)) return solve(std::move(x0), settings);
  Settings trial = settings;
  trial.max_iter = kPatience;
  Outcome first = solve(std::move(x0), trial);
  const Status status = first.verdict.status;
  if (status != Status::max_iter && status != Status::stalled) return first;
  return hand_over(std::move(first), settings, [&](Vector x, const Settings& rest) {
    std::optional<Outcome> collapsed = fit_collapsed(risk, x, rest);
    return collapsed ? std::move(*collapsed) : solve(std::move(x), rest);
  });
}

}  // namespace gdfast
