#include "algebra/shifted_cholesky.hpp"

#include "kernels/vectors.hpp"

namespace gdfast {

namespace {

Vector diagonal_of(View matrix, Index n) {
  Vector diagonal(n);
  for (Index i = 0; i < n; ++i) diagonal[i] = matrix[i * n + i];
  return diagonal;
}

}  // namespace

ShiftedCholesky::ShiftedCholesky(View matrix, Index n)
    : ShiftedCholesky(matrix, diagonal_of(matrix, n), 0) {}

ShiftedCholesky::ShiftedCholesky(View matrix, View diagonal, double constant)
    : scales_(diagonal.size()) {
  const Index n = std::ssize(diagonal);
  for (Index i = 0; i < n; ++i) scales_[i] = diagonal[i] > 0 ? 1 / std::sqrt(diagonal[i]) : 0;
  for (double shift = 32 * kEpsilon; shift < 1; shift *= 100) {
    const auto entry = [&](Index i, Index j) {
      return i == j ? 1 + shift : (matrix[i * n + j] + constant) * scales_[i] * scales_[j];
    };
    if (!factor_.factorise(n, entry)) continue;
    least_pivot = std::min(factor_.least_pivot(), 1.0);
    return;
  }
}

void ShiftedCholesky::solve_lower(Span x) const {
  multiply_entries(x, scales_);
  factor_.solve_lower(x);
}

void ShiftedCholesky::solve_lower_transposed(Span x) const {
  factor_.solve_lower_transposed(x);
  multiply_entries(x, scales_);
}

void ShiftedCholesky::solve(Span x) const {
  solve_lower(x);
  solve_lower_transposed(x);
}

void ShiftedCholesky::write_root(double* root) const {
  const Index n = std::ssize(scales_);
  parallel_ranges(n, 128, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const double size = scales_[i] > 0 ? 1 / scales_[i] : 0;
      for (Index j = 0; j < n; ++j) root[i * n + j] = j <= i ? size * factor_(i, j) : 0;
    }
  });
}

}  // namespace gdfast
