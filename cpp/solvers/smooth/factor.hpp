// Solves with a positive semi-definite matrix, to the precision of the data that it came from.
#pragma once

#include <functional>

#include "algebra/cholesky.hpp"

namespace gdfast {

// A Gram matrix squares the data's condition number, so Cholesky's factor covers only its strong
// directions. The weak ones can be resolved afterwards, from products that go back to the data.
class Factor {
 public:
  // A direction is flat if its predictions are within this share of their terms.
  static constexpr double kRounding = 16 * kEpsilon;
  // H is n x n: the entries of `matrix` under its diagonal, and `diagonal`. `noise` is, for each
  // coordinate, the root of the curvature that rounding errors in its data would have. A `rough`
  // factor does not look for weak directions, and is of no use if its least eigenvalue is small.
  Factor(View matrix, Index n, Index stride, Vector diagonal, Vector noise, bool rough);

  // An estimate from above, for H with a unit diagonal; zero if there are weak directions.
  double least_eigenvalue() const;

  // `multiply` returns H times each of some vectors.
  void resolve(const std::function<Vector(View)>& multiply);

  // v <- inv(H) v, over the strong and the resolved directions.
  void solve(Span v) const;

  const Vector& diagonal() const { return diagonal_; }
  // What is left: flat, once `resolve` has run.
  const std::vector<Vector>& unresolved() const { return unresolved_; }

 private:
  void solve_strong(Span v) const;

  Index n_, rank_;
  Vector diagonal_, noise_, scaling_;
  Cholesky factor_;
  bool sound_;
  std::vector<Index> order_;
  std::vector<Vector> resolved_;  // orthonormal under H, and orthogonal to the strong directions
  std::vector<Vector> unresolved_;
};

}  // namespace gdfast
