#include "algebra/cholesky.hpp"

#include "kernels/cholesky_tiles.hpp"
#include "kernels/vectors.hpp"

namespace gdfast {

namespace {

// With `inverting`, an identity matrix stands to the right of the padded one, and becomes inv(R').
bool eliminate(double* matrix, Index n, Index stride, bool inverting) {
  // A panel's strip of one tile's width stays in the first cache, and the whole in the second.
  constexpr Index kBlock = 8, kPanel = 64, kTaskColumns = 96;
  const auto update = kernels<CholeskyKernels>().update;
  const Index padded = round_up(n, kBlock);
  for (Index top = 0; top < n; top += kPanel) {
    const Index bottom = std::min(top + kPanel, padded), right = padded + (inverting ? bottom : 0);
    const auto row = [&](Index i, Index from) {
      return Span(matrix + i * stride + from, (inverting ? right : n) - from);
    };
    for (Index block = top; block < bottom; block += kBlock) {
      update(matrix, stride, {top, block}, {block, block + kBlock}, {block, right});
      for (Index i = block; i < std::min(block + kBlock, n); ++i) {
        for (Index k = block; k < i; ++k) add_scaled(row(i, i), -row(k, i)[0], row(k, i));
        if (!(row(i, i)[0] > 0)) return false;
        scale(row(i, i), 1 / std::sqrt(row(i, i)[0]));
      }
    }
    // The longest columns go first.
    parallel_ranges(right - bottom, kTaskColumns, [&](Index begin, Index end) {
      update(matrix, stride, {top, bottom}, {bottom, padded}, {right - end, right - begin});
    });
  }
  return true;
}

}  // namespace

bool upper_cholesky(double* matrix, Index n, Index stride) {
  return eliminate(matrix, n, stride, false);
}

bool inverse_cholesky(View matrix, View diagonal, Span inverse) {
  const Index n = std::ssize(diagonal), padded = round_up(n, 8), stride = 2 * padded + 8;
  Buffer buffer;
  double* work = buffer.reserve(padded * stride);
  parallel_ranges(padded, 64, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      double* row = work + i * stride;
      std::fill_n(row, stride, 0.0);
      if (i >= n) continue;
      std::copy_n(&matrix[i * n + i], n - i, row + i);
      row[i] = diagonal[i];
      row[padded + i] = 1;
    }
  });
  if (!eliminate(work, n, stride, true)) return false;
  parallel_ranges(n, 64, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) std::copy_n(work + i * stride + padded, n, &inverse[i * n]);
  });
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
