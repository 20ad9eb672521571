#include "solvers/nonsmooth/targets.hpp"

#include <numeric>

#include "kernels/row_losses.hpp"
#include "kernels/vectors.hpp"
#include "runtime/pool.hpp"
#include "runtime/resize.hpp"
#include "solvers/nonsmooth/quantile.hpp"

namespace gdfast {

void Targets::assign(Index count, const double* y, Index stride, const double* weight,
                     Index weight_stride) {
  resize_interruptibly(values, count);
  resize_interruptibly(weights, weight ? count : 0);
  Index kept = 0;
  for (Index i = 0; i < count; ++i) {
    const double value = values[kept] = y[i * stride];
    const double share = weight ? weights[kept] = weight[i * weight_stride] : 1;
    kept += !std::isnan(value) & (share > 0);
  }
  values.resize(kept);
  weights.resize(weight ? kept : 0);
}

double Targets::mean() const {
  if (weights.empty()) return std::reduce(values.begin(), values.end()) / size();
  return dot(values, weights) / std::reduce(weights.begin(), weights.end());
}

double Targets::quantile(double level) { return select_quantile(values, weights, level); }

double Targets::robust_scale(double median) {
  resize_interruptibly(distances_, size());
  for (Index i = 0; i < size(); ++i) distances_[i] = std::abs(values[i] - median);
  distance_weights_ = weights;
  const double scale = select_quantile(distances_, distance_weights_, 0.5) / kNormalQuartile;
  if (scale > 0) return scale;
  // Far below anything in the data, and above the rounding of the median.
  double nearest = kInfinity;
  for (const double distance : distances_)
    nearest = distance > 0 ? std::min(nearest, distance) : nearest;
  return 1e-12 * (median != 0 ? std::abs(median) : nearest < kInfinity ? nearest : 1);
}

Probe Targets::probe(const Loss& loss, double x, Index begin, Index end) const {
  constexpr Index kBlock = 1024, kTask = 32 * kBlock;
  Probe sum{x};
  const auto add = [&](double value, double slope, double curvature) {
    sum = {x, sum.value + value, sum.slope + slope, sum.curvature + curvature};
  };
  if (end - begin > kTask) {
    std::vector<Probe> parts(ceil_div(end - begin, kTask));
    parallel_ranges(end - begin, kTask, [&](Index first, Index last) {
      parts[first / kTask] = probe(loss, x, begin + first, begin + last);
    });
    for (const Probe& part : parts) add(part.value, part.slope, part.curvature);
    return sum;
  }
  double curvatures[kBlock];
  for (; begin < end; begin += kBlock) {
    const Index rows = std::min(kBlock, end - begin);
    const LossSums sums =
        kernels<LossKernels>().apply(loss, {.rows = rows,
                                            .intercept = &x,
                                            .y = &values[begin],
                                            .weight = weights.empty() ? nullptr : &weights[begin],
                                            .curvature = curvatures,
                                            .damping = -1});
    add(sums.value, sums.slope, std::reduce(curvatures, curvatures + rows));
  }
  return sum;
}

}  // namespace gdfast
