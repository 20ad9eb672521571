#include "solvers/descent/diagonal_kernels.hpp"

#include "kernels/simd.hpp"

namespace gdfast {
namespace {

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
const DiagonalKernels& kernel_table<DiagonalKernels, kCompiledLevel>() {
  static constexpr DiagonalKernels table{forms, update};
  return table;
}

}  // namespace gdfast
