#include "solvers/nonsmooth/barrier_kernels.hpp"

#include "kernels/simd.hpp"

namespace gdfast {
namespace {

using xsimd::max;
using xsimd::reduce_add;
using xsimd::reduce_max;

// A batch of kinks. Lanes past the end load as kinks without weight.
template <class Lanes>
struct Kinks {
  Lanes lanes;
  Index i;
  Batch::batch_bool_type live;

  GDFAST_INLINE Batch operator[](const double* array) const { return lanes.load(array + i); }
  GDFAST_INLINE void store(double* array, Batch value) const { lanes.store(array + i, value); }
  GDFAST_INLINE Batch keep(Batch value) const { return xsimd::select(live, value, Batch(0.0)); }
};

template <class Body>
GDFAST_INLINE void for_each_kink(const KinkArrays& a, Index begin, Index end, Body body) {
  for_each_batch(end - begin, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
    body(Kinks<decltype(lanes)>{lanes, begin + i, lanes.load(a.share + begin + i) > 0.0});
  });
}

StepSums advance(const KinkArrays& arrays, Index begin, Index end, double primal, double dual) {
  const KinkArrays a = arrays;  // a local copy cannot alias the stores
  Batch gap(0.0);
  for_each_kink(a, begin, end, [&](auto k) GDFAST_INLINE_LAMBDA {
    const Batch change = dual * k[a.d_slope];
    const Batch above = k[a.above] + primal * k[a.d_above], rise = k[a.rise] + change;
    const Batch below = k[a.below] + primal * k[a.d_below], room = k[a.room] - change;
    const Batch stiffness = k.keep(rise * room / (above * rise + below * room));
    k.store(a.above, above);
    k.store(a.below, below);
    k.store(a.rise, rise);
    k.store(a.room, room);
    k.store(a.slope, k[a.slope] + change);
    k.store(a.stiffness, stiffness);
    k.store(a.d_slope, stiffness * (above - below));
    gap += k.keep(above * room + below * rise);
  });
  return {.gap = reduce_add(gap)};
}

StepSums predict(const KinkArrays& arrays, Index begin, Index end) {
  const KinkArrays a = arrays;
  Batch primal_rate(0.0), dual_rate(0.0), primal(0.0), dual(0.0), mixed(0.0);
  for_each_kink(a, begin, end, [&](auto k) GDFAST_INLINE_LAMBDA {
    const Batch change = k.keep(k[a.stiffness] * k[a.move] + k[a.d_slope]);
    const Batch up = k.keep(change / k[a.room]), down = k.keep(-change / k[a.rise]);
    const Batch d_above = k.keep(k[a.above] * (up - 1.0)),
                d_below = k.keep(k[a.below] * (down - 1.0));
    primal_rate = max(primal_rate, k.keep(1.0 - xsimd::min(up, down)));
    dual_rate = max(dual_rate, max(up, down));
    primal += d_above * k[a.room] + d_below * k[a.rise];
    dual += change * (k[a.below] - k[a.above]);
    mixed += change * (d_below - d_above);
    k.store(a.d_above, d_above);
    k.store(a.d_below, d_below);
    k.store(a.d_slope, change);
  });
  return {reduce_max(primal_rate), reduce_max(dual_rate), 0,
          reduce_add(primal),      reduce_add(dual),      reduce_add(mixed)};
}

void aim(const KinkArrays& arrays, Index begin, Index end, double mu, double trust) {
  const KinkArrays a = arrays;
  for_each_kink(a, begin, end, [&](auto k) GDFAST_INLINE_LAMBDA {
    const Batch target = mu * k[a.share], change = trust * k[a.d_slope];
    const Batch d_above = k.keep((target + k[a.d_above] * change) / k[a.room] - k[a.above]);
    const Batch d_below = k.keep((target - k[a.d_below] * change) / k[a.rise] - k[a.below]);
    k.store(a.d_above, d_above);
    k.store(a.d_below, d_below);
    k.store(a.d_slope, k[a.stiffness] * (d_below - d_above));
  });
}

StepSums correct(const KinkArrays& arrays, Index begin, Index end) {
  const KinkArrays a = arrays;
  Batch primal_rate(0.0), dual_rate(0.0);
  for_each_kink(a, begin, end, [&](auto k) GDFAST_INLINE_LAMBDA {
    const Batch change = k.keep(k[a.stiffness] * k[a.move] + k[a.d_slope]);
    const Batch up = k.keep(change / k[a.room]), down = k.keep(-change / k[a.rise]);
    const Batch d_above = k[a.d_above] + k[a.above] * up,
                d_below = k[a.d_below] + k[a.below] * down;
    primal_rate = max(primal_rate, k.keep(max(-d_above / k[a.above], -d_below / k[a.below])));
    dual_rate = max(dual_rate, max(up, down));
    k.store(a.d_above, d_above);
    k.store(a.d_below, d_below);
    k.store(a.d_slope, change);
  });
  return {reduce_max(primal_rate), reduce_max(dual_rate)};
}

}  // namespace

template <>
const BarrierKernels& kernel_table<BarrierKernels, kCompiledLevel>() {
  static constexpr BarrierKernels table{advance, predict, aim, correct};
  return table;
}

}  // namespace gdfast
