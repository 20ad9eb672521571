#include "algebra/cholesky.hpp"

#include "kernels/cholesky_tiles.hpp"
#include "kernels/vectors.hpp"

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

void solve_upper(const double* factor, Index stride, Span x) {
  for (Index n = std::ssize(x), i = n - 1; i >= 0; --i) {
    const double* row = factor + i * stride;
    x[i] = (x[i] - dot(x.subspan(i + 1), {row + i + 1, row + n})) / row[i];
  }
}

void solve_upper_transposed(const double* factor, Index stride, Span x) {
  for (Index n = std::ssize(x), i = 0; i < n; ++i) {
    const double* row = factor + i * stride;
    x[i] /= row[i];
    add_scaled(x.subspan(i + 1), -x[i], {row + i + 1, row + n});
  }
}

double Cholesky::least_pivot() const {
  double least = kInfinity;
  for (Index i = 0; i < n_; ++i) least = std::min(least, (*this)(i, i));
  return least * least;
}

}  // namespace gdfast
