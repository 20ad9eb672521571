// The Cholesky factor of a symmetric matrix, with its diagonal raised just enough to have one.
#pragma once

#include "algebra/cholesky.hpp"

namespace gdfast {

class ShiftedCholesky {
 public:
  ShiftedCholesky() = default;
  // Takes the lower triangle of an n x n matrix. A variable whose diagonal is zero is held at zero.
  ShiftedCholesky(View matrix, Index n);
  // The same with another diagonal, and a constant added to the other entries.
  ShiftedCholesky(View matrix, View diagonal, double constant);

  // x <- inv(L) x, inv(L') x and inv(L L') x.
  void solve_lower(Span x) const;
  void solve_lower_transposed(Span x) const;
  void solve(Span x) const;
  // Writes all n x n entries of L.
  void write_root(double* root) const;

  // The least squared pivot for a unit diagonal; zero if the matrix is not finite.
  double least_pivot = 0;

 private:
  Cholesky factor_;
  Vector scales_;
};

}  // namespace gdfast
