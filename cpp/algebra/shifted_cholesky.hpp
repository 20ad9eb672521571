// The Cholesky factor of a symmetric matrix, with its diagonal raised just enough to have one.
#pragma once

#include "types.hpp"

namespace gdfast {

inline void multiply_entries(Span x, View factors) {
  for (Index j = 0; j < std::ssize(x); ++j) x[j] *= factors[j];
}

class ShiftedCholesky {
 public:
  ShiftedCholesky() = default;
  // Takes the lower triangle of an n x n matrix. A variable whose diagonal is zero is held at zero.
  ShiftedCholesky(Vector matrix, Index n);

  void solve(Span x) const;
  // x <- inv(L') x, which turns white noise into noise whose covariance is the matrix's inverse.
  void solve_root(Span x) const;

  // The least squared pivot for a unit diagonal; zero if the matrix is not finite.
  double least_pivot = 0;

 private:
  Vector factor_, scales_;
};

}  // namespace gdfast
