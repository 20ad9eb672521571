// The matrix A = [X - centre, 1] of a linear model, and its products on the thread pool.
#pragma once

#include "data/matrix.hpp"

namespace gdfast {

// Sums are cut into lanes by the shape alone, so their bits do not depend on the threads.
class Design {
 public:
  // X is not CSC. `centre` may be empty, and is ignored if X is sparse.
  Design(const Matrix& X, View centre, bool intercept);

  Index rows() const { return X.rows; }
  Index size() const { return X.cols + intercept; }

  // out = A x. Throws std::invalid_argument if X is not finite.
  void multiply(View x, double* out) const;
  // A' v.
  Vector transposed(const double* v) const;
  // The lower triangle of A' diag(weight) A, size() squared, and its diagonal alone. GramOperands
  // explains `single`.
  Vector gram(const double* weight, bool single = false) const;
  Vector gram_diagonal(const double* weight) const;
  // The lower triangle of A diag(weight) A' without the intercept, rows() squared.
  Vector row_gram(View weight) const;
  // The length of each row of A Z, for columns of Z that lie one after another.
  Vector row_lengths(View Z) const;

  const Matrix X;
  const Vector centre;  // zeros if dense columns are taken as they are
  const bool intercept;

 private:
  Vector accumulate(const double* v, bool squared) const;
};

}  // namespace gdfast
