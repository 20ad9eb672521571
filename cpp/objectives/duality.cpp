#include "objectives/duality.hpp"

#include "kernels/vectors.hpp"

namespace gdfast {
namespace {

// Factors t for the rows of each class such that sum_a t_a flows[a][b] = 0: the stationary
// distribution of a Markov chain, by Grassmann, Taksar and Heyman's elimination, which never
// subtracts.
Vector balance_classes(Vector flows, Index classes) {
  const auto at = [&](Index a, Index b) -> double& { return flows[a * classes + b]; };
  for (Index last = classes - 1; last > 0; --last) {
    double out = kTiny;
    for (Index b = 0; b < last; ++b) out += at(last, b);
    for (Index a = 0; a < last; ++a) {
      at(a, last) /= out;
      for (Index b = 0; b < last; ++b) at(a, b) += at(a, last) * at(last, b);
    }
  }
  Vector factors(classes);
  factors[0] = 1;
  for (Index b = 1; b < classes; ++b) {
    for (Index a = 0; a < b; ++a) factors[b] += factors[a] * at(a, b);
  }
  scale(factors, 1 / max_abs(factors));
  return all_finite(factors) ? factors : Vector(classes);
}

// The factors that make each output's slopes sum to zero.
Vector balance(Risk& risk, View x) {
  const Index outputs = risk.layout.outputs;
  const bool softmax = risk.loss.traits.softmax;
  Vector factors(softmax ? outputs : 2 * outputs, 1);
  if (!risk.layout.intercept) return factors;
  const Vector& flows = risk.sum({.x = x, .gradient = false, .flows = true}).flows;
  if (softmax) return balance_classes(flows, outputs);
  for (Index k = 0; k < 2 * outputs; k += 2) {
    const double down = -flows[k], up = flows[k + 1];
    if (down != up) factors[k + (up > down)] = std::min(down, up) / std::max(down, up);
  }
  return factors;
}

bool is_coefficient(const Layout& layout, Index j) {
  return j < layout.outputs * layout.width() && j % layout.width() < layout.features;
}

// The largest factor, up to 1, that leaves the penalty's conjugate finite at these dual sums.
double feasible_share(const Risk& risk, const Sums& sums) {
  const Proximal& proximal = risk.proximal;
  double share = 1;
  for (Index j = 0; j < risk.size(); ++j) {
    const double slope = sums.gradient[j];
    if (!is_coefficient(risk.layout, j) || risk.l2[j] > 0 || slope == 0) continue;
    if (std::isfinite(proximal.project(j, slope > 0 ? -kInfinity : kInfinity))) continue;
    share = std::min(share, (proximal.penalised() ? proximal.l1[j] : 0) / std::abs(slope));
  }
  // A fitted scale needs mean(slope^2) / 4 <= 1, and its gradient is the difference.
  if (risk.layout.scale && sums.gradient.back() < 0) {
    share = std::min(share, 1 / std::sqrt(1 - sums.gradient.back()));
  }
  return share;
}

// The decrease of slope w + penalty(w) from w = x to its minimum.
double penalty_gap(const Risk& risk, Index j, double x, double slope) {
  const Proximal& proximal = risk.proximal;
  const double l2 = risk.l2[j], l1 = proximal.penalised() ? proximal.l1[j] : 0;
  double best = proximal.project(j, 0);
  if (l2 > 0) {
    best = proximal.apply(j, -slope / (2 * l2), 1 / (2 * l2));
  } else if (std::abs(slope) > l1) {
    // Without a bound on that side, the excess is a rounding error of the shrinking.
    const double bound = proximal.project(j, slope > 0 ? -kInfinity : kInfinity);
    if (std::isfinite(bound)) best = bound;
  }
  return (x - best) * (slope + l2 * (x + best)) + l1 * (std::abs(x) - std::abs(best));
}

}  // namespace

double duality_gap(Risk& risk, View x) {
  Vector factors = balance(risk, x);
  const Sums* sums = &risk.sum({.x = x, .shrink = factors});
  if (const double share = feasible_share(risk, *sums); share < 1) {
    scale(factors, share);
    sums = &risk.sum({.x = x, .shrink = factors});
  }
  double gap = sums->value;  // with a bounded intercept it is valid, but need not reach zero
  for (Index j = 0; j < risk.size(); ++j) {
    if (is_coefficient(risk.layout, j)) gap += penalty_gap(risk, j, x[j], sums->gradient[j]);
  }
  if (risk.layout.scale)
    gap += (x.back() - risk.scale_floor) * std::max(0.0, sums->gradient.back());
  return std::isnan(gap) ? kInfinity : std::max(gap, 0.0);
}

}  // namespace gdfast
