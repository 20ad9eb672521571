// The best dual step for one row: the z with z = h - reach (slope(z) - old slope), where h is the
// row's prediction. Each returns about how large the row's Fenchel-Young gap was.
#pragma once

#include "losses/registry.hpp"
#include "solvers/coordinate/dual_rows.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

// A step is good enough when the equation's residual has fallen to this share.
inline constexpr double kResidualShare = 0.03;

// The arrays of a record.
struct DualState {
  DualRow& row;
  double *offset, *slope, *z, *curvature;

  GDFAST_INLINE DualState(const DualProblem& problem, Index i)
      : row(*reinterpret_cast<DualRow*>(problem.records + i * dual_row_size(problem.outputs))),
        offset(problem.records + i * dual_row_size(problem.outputs) + 4),
        slope(offset + problem.outputs),
        z(slope + problem.outputs),
        curvature(z + problem.outputs) {}
};

// The loss is linear on each side of y, so the slope is clipped to those two.
template <class L>
GDFAST_INLINE double step_at_kink(const L& loss, DualState s, double h) {
  const double y = s.row.y, low = loss.at(-1e300, y).slope, high = loss.at(1e300, y).slope;
  const double old = *s.slope, side = h < y ? low : high;
  const double free = old + (h - y) / (s.row.reach + kTiny);
  *s.slope = free < low ? low : free > high ? high : free;
  s.row.value = side * (h - y);
  return (side - old) * (h - y);
}

// Newton's method from the last z, kept within a bracket. The first visit starts from h.
template <class L>
GDFAST_INLINE double step_smoothly(const L& loss, DualState s, double h, bool first) {
  const double reach = s.row.reach, old = *s.slope;
  double z = first ? h : *s.z;
  Terms<double> t = first ? loss.at(h, s.row.y) : Terms<double>{0, old, *s.curvature};
  const double pull = first ? reach * t.slope : h - z;
  double residual = z - h + reach * (t.slope - old);
  const double enough = kResidualShare * std::abs(residual);
  // The residual rises at least as fast as z.
  double near = z, far = z - residual;
  const bool rising = residual < 0;
  for (int trial = 0; trial < 60 && !(std::abs(residual) <= enough); ++trial) {
    const double newton = z - residual / (1 + reach * t.curvature);
    const bool inside = trial == 0 || (trial < 8 && (newton - near) * (newton - far) < 0);
    const double next = inside ? newton : 0.5 * (near + far);
    if (next == z) break;
    z = next;
    t = loss.at(z, s.row.y);
    residual = z - h + reach * (t.slope - old);
    ((residual < 0) == rising ? near : far) = z;
  }

  *s.z = z;
  *s.slope = t.slope;
  *s.curvature = t.curvature;
  return 0.5 * std::abs((t.slope - old) * pull) * (1 + reach * t.curvature);
}

// Fills in the probabilities and slopes at the scores z; returns the loss.
GDFAST_INLINE double softmax_at(Index classes, double y, const double* z, double* probability,
                                double* slope) {
  return Softmax(0).at(
      classes, y, [&](Index k) { return z[k]; }, [&](Index k, double e) { slope[k] = e; },
      [&](Index k) { return slope[k]; },
      [&](Index k, double p, double own_slope, double) {
        probability[k] = p;
        slope[k] = own_slope;
      });
}

// Newton's method with backtracking. The Jacobian is a diagonal less rank one, which Sherman and
// Morrison's formula inverts. `scratch` has room for two arrays.
inline double step_softmax(Index classes, DualState s, const double* h, const double* old,
                           bool first, double* scratch) {
  const double reach = s.row.reach;
  double *residual = scratch, *step = scratch + classes, *p = s.curvature;
  const auto evaluate = [&] { s.row.value = softmax_at(classes, s.row.y, s.z, p, s.slope); };
  const auto measure = [&] {
    double size = 0;
    for (Index k = 0; k < classes; ++k) {
      residual[k] = s.z[k] - h[k] + reach * (s.slope[k] - old[k]);
      size += residual[k] * residual[k];
    }
    return size;
  };
  for (Index k = 0; k < classes && first; ++k) s.z[k] = h[k];
  if (first) evaluate();
  double size = measure(), mean = 0, gap = 0;
  for (Index k = 0; k < classes; ++k) mean += p[k] * residual[k];
  for (Index k = 0; k < classes; ++k)
    gap += 0.5 * p[k] * (residual[k] - mean) * (residual[k] - mean);
  if (first) gap = s.row.value;
  const double enough = kResidualShare * kResidualShare * size;
  for (int trial = 0; trial < 30 && size > enough; ++trial) {
    double along = 0, mass = 0;
    for (Index k = 0; k < classes; ++k) {
      step[k] = 1 / (1 + reach * p[k]);
      along += p[k] * step[k] * residual[k];
      mass += p[k] * step[k];
    }
    for (Index k = 0; k < classes; ++k) {
      step[k] *= residual[k] + reach * p[k] * along / mass;
      s.z[k] -= step[k];
    }
    const double before = size;
    for (int halvings = 0;; ++halvings) {
      evaluate();
      size = measure();
      if (size < before) break;
      if (halvings == 20) return gap;
      for (Index k = 0; k < classes; ++k) s.z[k] += step[k] *= 0.5;
    }
  }
  return gap;
}

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
