#include "solvers/descent/secant_kernels.hpp"

#include "kernels/simd.hpp"

namespace gdfast {
namespace {

double add_and_dot(double* v, double factor, const double* a, const double* b, Index n) {
  Batch sum(0.0), other_sum(0.0);
  for_each_batch(n, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
    const Batch moved = xsimd::fma(Batch(factor), lanes.load(a + i), lanes.load(v + i));
    lanes.store(v + i, moved);
    // The two sums take turns, so that their additions overlap.
    const Batch next = xsimd::fma(moved, lanes.load(b + i), sum);
    sum = other_sum;
    other_sum = next;
  });
  return xsimd::reduce_add(sum + other_sum);
}

// Lanes past the end load as zero, and must not be divided by.
template <class Lanes>
GDFAST_INLINE Batch load_positive(Lanes lanes, const double* p) {
  return xsimd::max(lanes.load(p), Batch(kTiny));
}

DiagonalForms forms(const double* diagonal, const double* s, const double* y, Index n) {
  Batch of_change(0.0), of_step(0.0);
  for_each_batch(n, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
    const Batch d = load_positive(lanes, diagonal + i);
    const Batch step = lanes.load(s + i), change = lanes.load(y + i);
    of_change = xsimd::fma(d * change, change, of_change);
    of_step = xsimd::fma(step / d, step, of_step);
  });
  return {xsimd::reduce_add(of_change), xsimd::reduce_add(of_step)};
}

void update(double* diagonal, const double* s, const double* y, Index n, double sy,
            DiagonalForms forms) {
  const double factor = sy / forms.of_change;
  const double per_change = 1 / forms.of_change, per_step = 1 / forms.of_step;
  for_each_batch(n, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
    const Batch d = load_positive(lanes, diagonal + i);
    const Batch step = lanes.load(s + i), change = lanes.load(y + i);
    const Batch growth = 1.0 + d * change * per_change * change - step / d * per_step * step;
    lanes.store(diagonal + i, factor * d / xsimd::max(growth, Batch(1e-3)));
  });
}

}  // namespace

template <>
const SecantKernels& kernel_table<SecantKernels, kCompiledLevel>() {
  static constexpr SecantKernels table{add_and_dot, forms, update};
  return table;
}

}  // namespace gdfast
