#include "kernels/cholesky_tiles.hpp"
#include "kernels/simd.hpp"

namespace gdfast {
namespace {

using Range = CholeskyKernels::Range;
constexpr int kTileRows = kRegisters / 4;

template <int V>
void update_strip(double* matrix, Index stride, Range panel, Range rows, Index col) {
  for (Index row = rows.begin; row < lesser(rows.end, col + V * kWidth); row += kTileRows) {
    double* out = matrix + row * stride + col;
    Batch sums[kTileRows][V];
    GDFAST_UNROLL
    for (int s = 0; s < kTileRows * V; ++s) {
      sums[s / V][s % V] = 0.0;
      prefetch(out + s / V * stride + s % V * kWidth);
    }
    for (Index k = panel.begin; k < panel.end; ++k) {
      const double* line = matrix + k * stride;
      Batch right[V];
      GDFAST_UNROLL
      for (int v = 0; v < V; ++v) right[v] = load(line + col + v * kWidth);
      GDFAST_UNROLL
      for (int s = 0; s < kTileRows * V; ++s) {
        sums[s / V][s % V] = xsimd::fma(Batch(line[row + s / V]), right[s % V], sums[s / V][s % V]);
      }
    }
    GDFAST_UNROLL
    for (int s = 0; s < kTileRows * V; ++s) {
      double* target = out + s / V * stride + s % V * kWidth;
      (load(target) - sums[s / V][s % V]).store_unaligned(target);
    }
  }
}

void update(double* matrix, Index stride, Range panel, Range rows, Range cols) {
  Index col = cols.begin;
  for (; col + 3 * kWidth <= cols.end; col += 3 * kWidth) {
    update_strip<3>(matrix, stride, panel, rows, col);
  }
  for (; col < cols.end; col += kWidth) update_strip<1>(matrix, stride, panel, rows, col);
}

}  // namespace

template <>
const CholeskyKernels& kernel_table<CholeskyKernels, kCompiledLevel>() {
  static constexpr CholeskyKernels table{update};
  return table;
}

}  // namespace gdfast
