#include "solvers/nonsmooth/shifted_cholesky.hpp"

#include "kernels/products.hpp"
#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/lapack.hpp"
#include "runtime/pool.hpp"

namespace gdfast {
namespace {

// LAPACK cannot be interrupted, and its threads fight the pool's, so it only gets the diagonal
// blocks of a large matrix. Like LAPACK, this leaves the upper triangle alone.
bool blocked_cholesky(Span matrix, Index n) {
  constexpr Index kBlock = 64;
  if (n <= kBlock) return cholesky(matrix, n);
  const Vector zeros(n);
  for (Index first = 0; first < n; first += kBlock) {
    poll_interrupt();
    const Index width = std::min(kBlock, n - first);
    // Takes from this block of columns what the earlier ones account for.
    parallel_ranges(first > 0 ? n - first : 0, kBlock, [&](Index begin, Index end) {
      double products[kBlock * kBlock];
      double* top = &matrix[(first + begin) * n];
      const Matrix rows{.rows = end - begin, .cols = first, .values = top, .stride = n};
      products_for(rows).multiply(rows,
                                  {&matrix[first * n], n, products, kBlock, width, zeros.data()});
      for (Index i = 0; i < rows.rows; ++i) {
        for (Index j = 0; j < std::min(width, begin + i + 1); ++j) {
          top[i * n + first + j] -= products[j * kBlock + i];
        }
      }
    });
    const auto row = [&](Index i) { return &matrix[(first + i) * n + first]; };
    Vector corner(width * width);
    for (Index i = 0; i < width; ++i) std::copy_n(row(i), i + 1, &corner[i * width]);
    if (!cholesky(corner, width)) return false;
    for (Index i = 0; i < width; ++i) std::copy_n(&corner[i * width], i + 1, row(i));
    parallel_ranges(n - first - width, kBlock, [&](Index begin, Index end) {
      for (Index i = width + begin; i < width + end; ++i)
        solve_lower(corner, width, {row(i), row(i) + width});
    });
  }
  return true;
}

}  // namespace

ShiftedCholesky::ShiftedCholesky(Vector matrix, Index n) : factor_(std::move(matrix)), scales_(n) {
  for (Index i = 0; i < n; ++i) {
    const double diagonal = factor_[i * n + i];
    scales_[i] = diagonal > 0 ? 1 / std::sqrt(diagonal) : 0;
  }
  // The upper triangle keeps the matrix for another try.
  parallel_ranges(n, 256, [&](Index begin, Index end) {
    for (Index j = 0; j < end; ++j) {
      for (Index i = std::max(begin, j + 1); i < end; ++i) {
        factor_[j * n + i] = factor_[i * n + j] = factor_[i * n + j] * scales_[i] * scales_[j];
      }
    }
  });
  for (double shift = 32 * kEpsilon; shift < 1; shift *= 100) {
    for (Index i = 0; i < n; ++i) factor_[i * n + i] = 1 + shift;
    if (blocked_cholesky(factor_, n)) {
      least_pivot = 1;
      for (Index i = 0; i < n; ++i) least_pivot = std::min(least_pivot, factor_[i * n + i]);
      least_pivot *= least_pivot;
      return;
    }
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < i; ++j) factor_[i * n + j] = factor_[j * n + i];
    }
  }
}

void ShiftedCholesky::solve(Span x) const {
  multiply_entries(x, scales_);
  solve_lower(factor_, std::ssize(x), x);
  solve_root(x);
}

void ShiftedCholesky::solve_root(Span x) const {
  solve_lower_transposed(factor_, std::ssize(x), x);
  multiply_entries(x, scales_);
}

}  // namespace gdfast
