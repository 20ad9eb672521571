#include "kernels/vectors.hpp"

#include "kernels/simd.hpp"

namespace gdfast {
namespace {

double dot_kernel(const double* a, const double* b, Index n) {
  Batch sums[4] = {0.0, 0.0, 0.0, 0.0};
  Index done = 0;
  for (; done + 4 * kWidth <= n; done += 4 * kWidth) {
    GDFAST_UNROLL
    for (int k = 0; k < 4; ++k) {
      sums[k] = xsimd::fma(load(a + done + k * kWidth), load(b + done + k * kWidth), sums[k]);
    }
  }
  for_each_batch(n - done, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
    sums[0] = xsimd::fma(lanes.load(a + done + i), lanes.load(b + done + i), sums[0]);
  });
  return xsimd::reduce_add((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

void add_scaled_kernel(double* y, double factor, const double* x, Index n) {
  for_each_batch(n, [&](Index i, auto lanes) GDFAST_INLINE_LAMBDA {
    lanes.store(y + i, xsimd::fma(Batch(factor), lanes.load(x + i), lanes.load(y + i)));
  });
}

}  // namespace

template <>
const VectorKernels& kernel_table<VectorKernels, kCompiledLevel>() {
  static constexpr VectorKernels table{dot_kernel, add_scaled_kernel};
  return table;
}

}  // namespace gdfast
