#include "solvers/nonsmooth/quantile.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "runtime/interrupt.hpp"
#include "runtime/random.hpp"

namespace gdfast {
namespace {

// Moves the values that pass the test to the front, with no branch to mispredict. Returns how many
// there are, and their weight.
template <class Test>
std::pair<Index, double> partition(Span values, double* weights, Test passes) {
  Index front = 0;
  if (!weights) {
    for (double& place : values) {
      const double value = place;
      place = values[front];
      values[front] = value;
      front += passes(value);
    }
    return {front, front};
  }
  for (Index i = 0; i < std::ssize(values); ++i) {
    const bool passed = passes(values[i]);
    std::swap(values[i], values[front]);
    std::swap(weights[i], weights[front]);
    front += passed;
  }
  return {front, std::reduce(weights, weights + front)};
}

// A value near the given share of the range. From many, it is a little towards the middle, so that
// the answer falls in the smaller part (Floyd and Rivest, 1975).
double choose_pivot(View values, double share, Random& random) {
  const auto draw = [&] { return values[random.below(std::ssize(values))]; };
  if (values.size() < 4096) {
    const double a = draw(), b = draw(), c = draw();
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
  }
  poll_interrupt();
  std::array<double, 400> sample;
  std::generate(sample.begin(), sample.end(), draw);
  return select_quantile(sample, {}, share + (share < 0.5 ? 0.05 : -0.05));
}

}  // namespace

double select_quantile(Span values, Span weights, double level) {
  double* weight = weights.empty() ? nullptr : weights.data();
  double total = weight ? std::reduce(weights.begin(), weights.end()) : values.size();
  // Sums of weights such as 0.1 must find the ties that whole numbers do.
  const double slack = 64 * kEpsilon * total;
  double wanted = level * total, next = kInfinity;
  Random random;
  for (;;) {
    const double pivot = choose_pivot(values, std::clamp(wanted / total, 0.0, 1.0), random);
    auto [count, mass] = partition(values, weight, [=](double v) { return v < pivot; });
    if (count > 0 && mass >= wanted - slack) {
      values = values.first(count);
      total = mass;
      next = pivot;
      continue;
    }
    if (count == 0) {
      std::tie(count, mass) = partition(values, weight, [=](double v) { return !(v > pivot); });
      if (mass > wanted + slack) return pivot;
      if (mass >= wanted - slack || count == std::ssize(values)) {
        for (const double value : values.subspan(count)) next = std::min(next, value);
        return next < kInfinity ? std::midpoint(pivot, next) : pivot;
      }
    }
    values = values.subspan(count);
    if (weight) weight += count;
    wanted -= mass;
    total = std::max(total - mass, slack);
  }
}

}  // namespace gdfast
