#include "solvers/nonsmooth/working_set.hpp"

#include <atomic>

#include "kernels/vectors.hpp"
#include "runtime/pool.hpp"
#include "runtime/random.hpp"
#include "solvers/nonsmooth/leverage.hpp"

namespace gdfast {
namespace {

constexpr Index kRowsPerTask = 1 << 14;

}  // namespace

Index rows_in_doubt(const KinkedRisk& risk) {
  // A quantile fitted to m rows is off by sqrt(q (1 - q) d / m) in probability; the band reaches
  // about four times as far on each side.
  const double q = risk.kinks.level(), d = static_cast<double>(risk.design.size());
  const double rows = 7 * std::sqrt(q * (1 - q) * d * kSampling * risk.rows());
  return static_cast<Index>(risk.kinks.count * rows + 4 * kSampling * d);
}

WorkingSet::WorkingSet(const KinkedRisk& risk, const KinkedRisk& sample)
    : risk_(risk),
      uncertainty_(root_leverages(risk.design, sample.design, sample.data.weight)),
      states_(risk.rows()) {}

void WorkingSet::choose(const Assessment& point, Index size, Dual& dual) {
  const Index n = risk_.rows(), kinks = risk_.kinks.count;
  const auto distance = [&](Index i) {
    double nearest = kInfinity;
    for (Index k = 0; k < kinks && risk_.weight(i) > 0; ++k) {
      nearest = std::min(nearest, std::abs(point.scores[i] - risk_.kink(i, k).place));
    }
    return nearest;
  };
  // Enough draws to find the threshold that gives `size` rows to within 5%.
  Vector draws(std::min(n, 400 * n / size));
  Random random;
  for (double& draw : draws) {
    const Index i = random.below(n);
    draw = uncertainty_[i] > 0 ? distance(i) / uncertainty_[i] : kInfinity;
    if (std::isnan(draw)) draw = 0;
  }
  const auto last = draws.begin() + std::ssize(draws) * size / n;
  std::nth_element(draws.begin(), last, draws.end());
  // Ties are taken together, though rounding and an inexact fit set them a little apart.
  const double threshold = *last, tie = 1e-6 * point.scale;

  Vector loads(n);
  parallel_ranges(n, kRowsPerTask, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      if (states_[i] != State::crossed) {
        states_[i] = distance(i) < threshold * uncertainty_[i] + tie ? State::chosen : State::held;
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

Index WorkingSet::note_crossings(const Assessment& point, const Dual& dual) {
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
