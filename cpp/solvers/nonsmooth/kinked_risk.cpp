#include "solvers/nonsmooth/kinked_risk.hpp"

#include <array>
#include <numeric>
#include <stdexcept>
#include <string_view>

#include "kernels/vectors.hpp"
#include "runtime/pool.hpp"
#include "solvers/nonsmooth/quantile.hpp"

namespace gdfast {
namespace {

constexpr Index kProbes = 511, kRowsPerTask = 1 << 14;

using Pair = std::array<double, 2>;

// Adds up term(i) over the rows, in a fixed order.
template <class Term>
Pair sum_rows(Index rows, Term term) {
  std::vector<Pair> parts(ceil_div(rows, kRowsPerTask));
  parallel_ranges(rows, kRowsPerTask, [&](Index begin, Index end) {
    Pair sum{};
    for (Index i = begin; i < end; ++i) {
      const Pair terms = term(i);
      sum = {sum[0] + terms[0], sum[1] + terms[1]};
    }
    parts[begin / kRowsPerTask] = sum;
  });
  Pair total{};
  for (const Pair& part : parts) total = {total[0] + part[0], total[1] + part[1]};
  return total;
}

}  // namespace

Kinks::Kinks(const Loss& loss) {
  const std::string_view name = loss.name;
  if (name == "quantile") {
    left_ = -loss.parameter;
    right_ = 1 - loss.parameter;
  } else if (name == "epsilon_insensitive") {
    margin_ = loss.parameter;
    count = margin_ > 0 ? 2 : 1;
  } else if (name == "hinge" || name == "perceptron") {
    hinge = true;
    margin_ = name == "hinge";
  } else if (name != "absolute") {
    throw std::invalid_argument("the loss is not piecewise linear");
  }
}

KinkedRisk::KinkedRisk(const Risk& risk, Dataset rows, const KinkedRisk* whole)
    : risk(risk),
      data(std::move(rows)),
      design(data.X, risk.centre, risk.layout.intercept),
      kinks(risk.loss) {
  const Index n = data.X.rows;
  unit_ = 1 / (data.weight ? std::reduce(data.weight, data.weight + n) : static_cast<double>(n));
  if (whole) {
    column_size = whole->column_size;
  } else {
    column_size = design.gram_diagonal(data.weight ? data.weight : Vector(n, 1.0).data());
    if (!all_finite(column_size)) check_finite(data.X);
    for (double& size : column_size) size = std::sqrt(size * unit_);
  }

  double seen = 0;
  for (Index i = 0; i < n && data.weight; ++i) {
    seen += weight(i) * kProbes;
    while (std::ssize(probes_) + 0.5 < std::min<double>(seen, kProbes)) probes_.push_back(i);
  }
  for (Index i = 0; i < kProbes && !data.weight; ++i) {
    probes_.push_back((2 * i + 1) * n / (2 * kProbes));
  }
  if (probes_.empty()) throw std::invalid_argument("the sum of sample_weight must be finite");
  if (kinks.hinge) return;
  const auto target = [&](Index i) { return data.y[i] - (data.offset ? data.offset[i] : 0); };
  Vector targets, distances;
  for (const Index i : probes_) targets.push_back(target(i));
  centre_ = risk.layout.intercept ? quantile_of(targets, {}, kinks.level()) : 0;
  // Most targets may be equal, and the probes may all miss the others.
  for (const Index step : {1 + n / kProbes, Index{1}}) {
    if (std::ssize(distances) >= 16) break;
    distances.clear();
    for (Index i = 0; i < n; i += step) {
      if (weight(i) > 0 && target(i) != centre_) distances.push_back(std::abs(target(i) - centre_));
    }
  }
  spread = distances.empty() ? std::max(std::abs(centre_), 1.0) : quantile_of(distances, {}, 0.4);
}

Vector KinkedRisk::start() const {
  Vector x(design.size());
  if (design.intercept) x.back() = centre_;
  risk.proximal.project(x);
  return x;
}

Assessment KinkedRisk::evaluate(Vector x) const {
  Assessment point{std::move(x), Vector(rows())};
  design.multiply(point.x, point.scores.data());
  Vector misses;
  for (const Index i : probes_) misses.push_back(std::abs(point.scores[i] - kink(i, 0).place));
  if (!all_finite(misses)) return point;
  // The cap leaves ordinary tails alone, and stays positive when most rows are fitted exactly.
  const double cap = kinks.hinge ? kInfinity : 30 * quantile_of(misses, {}, 0.5) + 1e-4 * spread;
  const auto [loss, capped] = sum_rows(rows(), [&](Index i) {
    double sum = 0;
    for (Index k = 0; k < kinks.count; ++k) {
      const Kink kink = this->kink(i, k);
      const double miss = point.scores[i] - kink.place;
      sum += std::max(kink.left * miss, kink.right * miss);
    }
    return weight(i) > 0 ? Pair{weight(i) * sum, weight(i) * std::min(sum, cap)} : Pair{};
  });
  double ridge = 0, size = spread;
  for (Index j = 0; j < design.size(); ++j) {
    ridge += risk.l2[j] * point.x[j] * point.x[j];
    size += column_size[j] * std::abs(point.x[j]);
  }
  point.value = loss + ridge;
  point.scale = capped + ridge + risk.proximal.value(point.x);
  // Huge terms that cancel are no excuse for a poor fit.
  size = std::min(size, 1e7 * spread + 16 * std::abs(centre_));
  point.floor = 8 * kEpsilon * (size + point.scale);
  return point;
}

Vector KinkedRisk::gradient_of(View slopes) const {
  Vector loads(rows());
  for (Index k = 0; k < kinks.count; ++k) {
    for (Index i = 0; i < rows(); ++i) loads[i] += weight(i) * slopes[k * rows() + i];
  }
  return design.transposed(loads.data());
}

void KinkedRisk::measure_gap(Assessment& point, const Dual& dual) const {
  // Every term is non-negative, and zero for an outlier whose slope is right, so nothing cancels.
  const Pair sums = sum_rows(rows(), [&](Index i) {
    double sum = 0;
    for (Index k = 0; k < kinks.count; ++k) {
      const Kink kink = this->kink(i, k);
      const double miss = point.scores[i] - kink.place, slope = dual.slopes[k * rows() + i];
      sum += std::max((kink.left - slope) * miss, (kink.right - slope) * miss);
    }
    return Pair{weight(i) > 0 ? weight(i) * sum : 0};
  });
  const PenaltyGap penalty = penalty_gap(point.x, dual.gradient);
  point.gap = sums[0] + penalty.gap;
  point.imbalance = penalty.imbalance;
  // No risk is negative.
  const double whole = point.value + risk.proximal.value(point.x);
  if (whole <= point.floor) {
    point.gap = whole;
    point.imbalance = 0;
  }
  if (!std::isfinite(point.gap + point.value)) point.gap = point.imbalance = kInfinity;
}

double KinkedRisk::gradient_noise(Index j) const {
  // No slope exceeds 1. The factor covers the rounding of a sum over millions of sorted rows.
  return 5e-13 * column_size[j];
}

PenaltyGap KinkedRisk::penalty_gap(View x, View gradient) const {
  const Proximal& proximal = risk.proximal;
  PenaltyGap result;
  for (Index j = 0; j < design.size(); ++j) {
    const double l2 = risk.l2[j], l1 = proximal.penalised() ? proximal.l1[j] : 0;
    const double noise = gradient_noise(j), slope = gradient[j] + 2 * l2 * x[j];
    const double residual = proximal.least_slope(j, x[j], slope);
    if (std::abs(residual) <= noise) continue;
    // The z that minimises g z + l2 z^2 + l1 |z| within the bounds.
    double g = gradient[j] - std::copysign(noise, residual);
    const double excess = g - std::clamp(g, -l1, l1);
    double z = proximal.project(j, excess == 0 ? 0 : -excess / (2 * l2));
    // A bound that is too far away to matter is as good as none.
    if (std::abs(z - x[j]) * column_size[j] > spread / kEpsilon) {
      result.imbalance = std::max(result.imbalance, 1 + std::abs(excess) / noise);
      // A guess at the distance to the optimum stands in for the infinite one.
      result.gap += std::abs(excess) * (std::abs(x[j]) + spread / column_size[j]);
      g -= excess;
      z = proximal.project(j, 0.0);
    }
    const double gain = (x[j] - z) * (g + l2 * (x[j] + z)) + l1 * (std::abs(x[j]) - std::abs(z));
    result.gap += std::max(gain, 0.0);
  }
  return result;
}

}  // namespace gdfast
