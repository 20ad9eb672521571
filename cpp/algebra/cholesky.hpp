// A Cholesky factorisation on the thread pool. LAPACK's cannot be interrupted, and leaves its own
// threads spinning, which halves the speed of the passes in between.
#pragma once

#include <algorithm>

#include "runtime/buffer.hpp"
#include "runtime/pool.hpp"

namespace gdfast {

// A = R'R, in place in the upper triangle of n rows. Entries under the diagonal are spoilt, and the
// storage must be padded with finite values to a multiple of 8 rows and columns. False unless A is
// positive definite.
bool upper_cholesky(double* matrix, Index n, Index stride);

// Writes inv(L), where L L' is a symmetric matrix with its diagonal replaced. False unless that is
// positive definite.
bool inverse_cholesky(View matrix, View diagonal, Span inverse);

// x <- inv(R) x and x <- inv(R') x, for the leading x.size() rows and columns of R.
void solve_upper(const double* factor, Index stride, Span x);
void solve_upper_transposed(const double* factor, Index stride, Span x);

// A = L L'. Copies share the factor.
class Cholesky {
 public:
  // entry(i, j) gives A for j <= i < n. False unless A is positive definite.
  template <class Entry>
  bool factorise(Index n, Entry entry) {
    assign(n, entry);
    return upper_cholesky(upper_, n, stride_);
  }

  // Takes L itself, in the same way.
  template <class Entry>
  void assign(Index n, Entry entry);

  double operator()(Index i, Index j) const { return upper_[j * stride_ + i]; }
  // The least square on L's diagonal.
  double least_pivot() const;

  // x <- inv(L) x, inv(L') x and inv(A) x.
  void solve_lower(Span x) const { solve_upper_transposed(upper_, stride_, x); }
  void solve_lower_transposed(Span x) const { solve_upper(upper_, stride_, x); }
  void solve(Span x) const {
    solve_lower(x);
    solve_lower_transposed(x);
  }

 private:
  std::shared_ptr<Buffer> storage_ = std::make_shared<Buffer>();
  double* upper_ = nullptr;
  Index n_ = 0, stride_ = 0;
};

template <class Entry>
void Cholesky::assign(Index n, Entry entry) {
  // Tiles of the factorisation reach this far under the diagonal.
  constexpr Index kOverhang = 32, kStrip = 16;
  const Index padded = round_up(n, 8);
  n_ = n;
  stride_ = padded | 8;
  upper_ = storage_->reserve(padded * stride_);
  parallel_ranges(padded, 128, [&](Index begin, Index end) {
    for (Index top = begin; top < end; top += kStrip) {
      const Index bottom = std::min(top + kStrip, end);
      for (Index j = top; j < bottom; ++j) {
        double* row = upper_ + j * stride_;
        std::fill(row + std::max<Index>(j - kOverhang, 0), row + j, 0.0);
        std::fill(row + n, row + padded, 0.0);
      }
      for (Index i = top; i < n; ++i) {
        for (Index j = top; j < std::min(bottom, i + 1); ++j) upper_[j * stride_ + i] = entry(i, j);
      }
    }
  });
}

}  // namespace gdfast
