#include "kernels/cholesky.hpp"

#include "kernels/vectors.hpp"
#include "runtime/pool.hpp"

namespace gdfast {

bool upper_cholesky(double* matrix, Index n, Index stride) {
  // A panel's strip of one tile's width stays in the first cache, and the whole in the second.
  constexpr Index kBlock = 8, kPanel = 64, kTaskColumns = 96;
  const auto update = kernels<CholeskyKernels>().update;
  const Index padded = round_up(n, kBlock);
  const auto row = [&](Index i, Index from) { return Span(matrix + i * stride + from, n - from); };
  for (Index top = 0; top < n; top += kPanel) {
    const Index bottom = std::min(top + kPanel, padded);
    for (Index block = top; block < bottom; block += kBlock) {
      update(matrix, stride, {top, block}, {block, block + kBlock}, {block, padded});
      for (Index i = block; i < std::min(block + kBlock, n); ++i) {
        for (Index k = block; k < i; ++k) add_scaled(row(i, i), -row(k, i)[0], row(k, i));
        if (!(row(i, i)[0] > 0)) return false;
        scale(row(i, i), 1 / std::sqrt(row(i, i)[0]));
      }
    }
    // The longest columns go first.
    parallel_ranges(padded - bottom, kTaskColumns, [&](Index begin, Index end) {
      update(matrix, stride, {top, bottom}, {bottom, padded}, {padded - end, padded - begin});
    });
  }
  return true;
}

}  // namespace gdfast
