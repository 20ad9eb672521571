#include "solvers/nonsmooth/location.hpp"

#include <string_view>

#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"
#include "solvers/nonsmooth/global_location.hpp"

namespace gdfast {
namespace {

// A tighter bound costs little, but on evenly spaced targets, whose risk is flat.
constexpr double kGlobalTol = 1e-9, kLeastGlobalTol = 1e-12;

Targets targets_of(const Dataset& data) {
  const Index n = data.X.rows;
  Vector shifted(data.offset ? n : 0);
  for (Index i = 0; i < std::ssize(shifted); ++i) shifted[i] = data.y[i] - data.offset[i];
  Targets targets;
  targets.assign(n, data.offset ? shifted.data() : data.y, 1, data.weight, 1);
  return targets;
}

double best_constant(Targets& targets, Loss loss, bool relative, double low, double high,
                     double tol) {
  if (targets.size() == 0) return kNaN;
  if (loss.traits.quadratic) return std::clamp(targets.mean(), low, high);
  const double centre =
      targets.quantile(std::string_view(loss.name) == "quantile" ? loss.parameter : 0.5);
  if (!loss.traits.smooth) return std::clamp(centre, low, high);
  if (relative) loss.parameter *= targets.robust_scale(centre);
  // Thresholds beyond these limits give what the limits do, if they give anything.
  loss.parameter = std::clamp(loss.parameter, 1e-200 * std::abs(centre), 1e308);
  if (!loss.traits.convex) return global_location(targets, loss, centre, low, high, tol);
  const auto at = [&](double x) { return targets.probe(loss, x, 0, targets.size()); };
  return descend_to_minimum(at, std::clamp(centre, low, high), low, high, loss.parameter).x;
}

}  // namespace

Outcome exact_location(Risk& risk, Vector x0, const Settings& settings) {
  Run run(risk, settings);
  if (run.observed()) run.record(x0, risk.evaluate(x0, {}));
  if (!run.may_continue())
    return run.finish(risk.at(x0), verdict_on_gap(kNaN, settings.tol, false));
  const Proximal& box = risk.proximal;
  Targets targets = targets_of(*risk.dataset());
  Point point = risk.at({best_constant(targets, risk.loss, false, box.project(0, -kInfinity),
                                       box.project(0, kInfinity),
                                       std::clamp(settings.tol, kLeastGlobalTol, kGlobalTol))});
  run.advance(point.x, point.value);
  if (!std::isfinite(point.value)) {
    return run.finish(point, {Status::non_finite, "The risk overflows; use smaller units."});
  }
  return run.finish(
      point, risk.loss.traits.convex
                 ? Verdict{Status::converged, "This is the exact minimum.", 0, true}
                 : Verdict{Status::converged, "Bounds show that this is the global minimum."});
}

std::pair<double, double> median_and_scale(const Dataset& data) {
  Targets targets = targets_of(data);
  if (targets.size() == 0) return {0, 1};
  const double median = targets.quantile(0.5);
  return {median, targets.robust_scale(median)};
}

Vector locations(Table y, Table weights, Index rows, Index length, const Loss& loss,
                 bool relative) {
  Vector result(rows);
  parallel_ranges(rows, 1 + 16384 / (length + 16), [&](Index begin, Index end) {
    poll_interrupt();
    Targets targets;
    for (Index i = begin; i < end; ++i) {
      targets.assign(length, y.values + i * y.row_stride, y.stride,
                     weights.values + i * weights.row_stride, weights.stride);
      result[i] = best_constant(targets, loss, relative, -kInfinity, kInfinity, kGlobalTol);
    }
  });
  return result;
}

}  // namespace gdfast
