// Solves with a positive semi-definite matrix, to the precision of the data that it came from.
#pragma once

#include <functional>

#include "types.hpp"

namespace gdfast {

// A Gram matrix squares the data's condition number, so Cholesky's factor covers only its strong
// directions. The weak ones can be resolved afterwards, from products that go back to the data.
class Factor {
 public:
  // A direction is flat if its predictions are within this share of their terms.
  static constexpr double kRounding = 16 * kEpsilon;
  // Takes the lower triangle of an n x n matrix H. `noise` is, for each coordinate, the root of the
  // curvature that rounding errors in its data would have; if empty, that of its own size.
  Factor(Vector matrix, Index n, Vector noise = {});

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
  Vector diagonal_, noise_, scaling_, factor_;
  std::vector<Index> order_;
  std::vector<Vector> resolved_;  // orthonormal under H, and orthogonal to the strong directions
  std::vector<Vector> unresolved_;
};

}  // namespace gdfast
