// Solves (A' diag(weight) A + diag(ridge)) x = -force - A' loads, for weights that span
// many orders of magnitude.
#pragma once

#include <optional>

#include "algebra/design.hpp"
#include "algebra/shifted_cholesky.hpp"
#include "data/dataset.hpp"

namespace gdfast {

// With few parameters the matrix is factorised. With many, the heaviest rows are (by Woodbury's
// identity), the others count by their diagonal, and conjugate gradients make up the difference.
class NormalEquations {
 public:
  // Whether the matrix is too large, and whether that of RowEquations is too.
  static bool is_wide(const Design& design);
  static bool is_iterative(const Design& design);

  // The ridge is raised by `damping` times the diagonal, or rounding would drive steps without
  // limit along collinear columns. The design and the weights must outlive this object. `single`
  // asks for a matrix in single precision, and is cleared if that will not do.
  NormalEquations(const Design& design, const double* weight, Vector ridge, double damping,
                  bool& single);

  // Returns x and fills `moves` with A x. Entry j of the residual is left under `allowed[j]`, as
  // far as patience permits; but a sound factor is trusted unless the caller is `strict`.
  Vector solve(View force, const double* loads, View allowed, bool strict, double* moves);

  bool exhausted = false;  // whether patience has run out

 private:
  bool factorise(double damping, bool single);
  void factorise_heavy_rows(double damping);
  void precondition(Span x) const;

  const Design& design_;
  const double* weight_;
  Vector ridge_;
  ShiftedCholesky factor_;
  bool sound_ = false;
  Dataset heavy_rows_;
  std::optional<Design> heavy_;
  Vector inverse_diagonal_;
};

}  // namespace gdfast
