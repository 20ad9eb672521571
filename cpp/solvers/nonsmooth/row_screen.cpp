#include "solvers/nonsmooth/row_screen.hpp"

#include <atomic>
#include <numeric>
#include <tuple>

#include "kernels/vectors.hpp"
#include "runtime/pool.hpp"
#include "runtime/random.hpp"
#include "solvers/nonsmooth/leverage.hpp"
#include "solvers/nonsmooth/normal_equations.hpp"
#include "solvers/nonsmooth/quantile.hpp"

namespace gdfast {
namespace {

constexpr Index kRowsPerTask = 1 << 14;
// A row is in doubt within this many standard errors of a kink, so that few of a million cross.
constexpr double kDoubt = 4;
// However good a fit is, this many rows for each parameter are needed to hold it in place.
constexpr Index kLeastRows = 20;

}  // namespace

std::vector<Index> RowScreen::sample_of(const KinkedRisk& risk) {
  // Each parameter needs some rows on the rarer side of the fit.
  const double q = risk.kinks.level(), each = std::clamp(3 / std::min(q, 1 - q), 16.0, 1e9);
  const Index n = risk.rows();
  const Index size = std::max({n / 16, static_cast<Index>(each * risk.design.size()), Index{400}});
  // Below some thousands of rows a step costs too little for the bookkeeping to pay.
  if (n < std::max<Index>(3 * size, 3000) || NormalEquations::is_wide(risk.design)) return {};
  std::vector<Index> rows = spread_rows(risk.data.X, size);
  std::erase_if(rows, [&](Index i) { return !(risk.weight(i) > 0); });
  return rows;
}

RowScreen::RowScreen(const KinkedRisk& risk, const KinkedRisk& sample)
    : risk_(risk),
      uncertainty_(root_leverages(risk.design, sample.design, sample.data.weight)),
      states_(risk.rows()) {
  // A quantile fitted to m rows is off by sqrt(q (1 - q) d / m) in probability.
  const double q = risk.kinks.level(), d = static_cast<double>(risk.design.size());
  const double share = 2 * kDoubt * std::sqrt(q * (1 - q) * d / sample.rows());
  in_doubt_ = static_cast<Index>(risk.kinks.count * share * risk.rows() + kLeastRows * d);
}

double RowScreen::distance(const Assessment& point, Index i) const {
  double nearest = kInfinity;
  for (Index k = 0; k < risk_.kinks.count && risk_.weight(i) > 0; ++k) {
    nearest = std::min(nearest, std::abs(point.scores[i] - risk_.kink(i, k).place));
  }
  return nearest;
}

double RowScreen::threshold(const Assessment& point, Index size) const {
  // Enough draws to get the size right to within a tenth.
  const Index n = risk_.rows();
  Vector draws(std::min(n, 100 * n / size));
  Random random;
  for (double& draw : draws) {
    const Index i = random.below(n);
    draw = std::fmin(distance(point, i) / uncertainty_[i], kInfinity);
  }
  return select_quantile(draws, {}, static_cast<double>(size) / n);
}

// Over distances that many rows cross, the risk is nearly quadratic, with the density of the rows
// at a kink for its curvature. So Newton steps converge at first, for one pass each.
Index RowScreen::approach(Assessment& point) const {
  const Index n = risk_.rows(), d = risk_.design.size();
  const double limit = threshold(point, std::min({in_doubt_, n / 4, 1000 + 100 * d}));
  const double widest =
      3 * limit * quantile_of({uncertainty_.begin(), uncertainty_.begin() + 1000}, {}, 0.5);
  if (!(widest > 1e-5 * point.scale && widest < kInfinity))
    return in_doubt_;  // ties have no density
  const Kink kink = risk_.kink(0, 0);
  Vector curvatures(n);
  parallel_ranges(n, kRowsPerTask, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const double miss = distance(point, i), band = limit * uncertainty_[i];
      if (!(miss < band)) continue;
      // A row of a rare kind gets the curvature of a parabola that lies above its kink.
      const double width = 2 * std::max(miss, std::min(band, widest));
      curvatures[i] = risk_.weight(i) * (kink.right - kink.left) / width;
    }
  });
  const double density = std::reduce(curvatures.begin(), curvatures.end());
  const Vector gram = risk_.design.gram(curvatures.data());

  Risk risk = risk_.risk.over(risk_.data);
  const Proximal& proximal = risk.proximal;
  Vector x = point.x, best = x, slope(d), step(d);
  double least = kInfinity, length = 1, decrement = 0;
  for (int pass = 0; pass < 8; ++pass) {
    risk.evaluate(x, slope);
    Vector hessian = gram;
    for (Index j = 0; j < d; ++j) {
      slope[j] = proximal.least_slope(j, x[j], slope[j]);
      // A zero on the diagonal holds a parameter at its kink or bound.
      hessian[j * d + j] = slope[j] == 0 ? 0 : (gram[j * d + j] + 2 * risk.l2[j]) * (1 + 1e-9);
    }
    // The slope that is left along the last step tells how far off its length was.
    if (pass > 0) length *= std::clamp(decrement / (decrement - dot(slope, step)), 0.5, 1.5);
    step = slope;
    ShiftedCholesky(hessian, d).solve(step);
    decrement = dot(slope, step);
    const double doubt = 2 * kDoubt * n * std::sqrt(decrement * density) / (kink.right - kink.left);
    const bool slow = !(doubt < 0.8 * least);
    if (doubt < least) std::tie(least, best) = std::pair{doubt, x};
    // A pass costs as much as the interior point method does on a hundredth of the rows.
    if ((slow && pass > 1) || least < n / 100) break;
    for (Index j = 0; j < d; ++j) {
      const double next = x[j] - length * step[j];
      const bool kinked = proximal.penalised() && proximal.l1[j] > 0;
      x[j] = proximal.project(j, kinked && next * (x[j] != 0 ? x[j] : -slope[j]) < 0 ? 0 : next);
    }
  }
  point = risk_.evaluate(std::move(best));
  return static_cast<Index>(std::min<double>(in_doubt_, least + kLeastRows * d + 200));
}

void RowScreen::choose(const Assessment& point, Index size, Dual& dual) {
  const Index n = risk_.rows(), kinks = risk_.kinks.count;
  // Ties are taken together, though rounding and an inexact fit set them a little apart.
  const double limit = threshold(point, size), tie = 1e-6 * point.scale + 8 * point.floor;
  Vector loads(n);
  parallel_ranges(n, kRowsPerTask, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      if (states_[i] != State::crossed) {
        states_[i] =
            distance(point, i) < limit * uncertainty_[i] + tie ? State::chosen : State::held;
      }
      for (Index k = 0; k < kinks; ++k) {
        const Kink kink = risk_.kink(i, k);
        const double slope = dual.slopes[k * n + i] = kink.slope(point.scores[i] - kink.place);
        loads[i] += states_[i] == State::held ? risk_.weight(i) * slope : 0;
      }
    }
  });
  dual.gradient = risk_.design.transposed(loads.data());
  rows.clear();
  for (Index i = 0; i < n; ++i) {
    if (states_[i] != State::held) rows.push_back(i);
  }
}

Index RowScreen::note_crossings(const Assessment& point, const Dual& dual) {
  const Index n = risk_.rows();
  std::atomic<Index> count = 0;
  parallel_ranges(n, kRowsPerTask, [&](Index begin, Index end) {
    Index found = 0;
    for (Index k = 0; k < risk_.kinks.count; ++k) {
      for (Index i = begin; i < end; ++i) {
        const Kink kink = risk_.kink(i, k);
        const double middle = (kink.left + kink.right) / 2;
        const bool crossed = (point.scores[i] - kink.place) * (dual.slopes[k * n + i] - middle) < 0;
        if (crossed && states_[i] == State::held && risk_.weight(i) > 0) {
          states_[i] = State::crossed;
          ++found;
        }
      }
    }
    count += found;
  });
  return count;
}

}  // namespace gdfast
