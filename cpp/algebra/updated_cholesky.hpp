// The Cholesky factor of a principal submatrix whose members come and go.
#pragma once

#include "runtime/buffer.hpp"

namespace gdfast {

// R'R = H[members, members] + ridge diag(H), where the ridge is just enough for a singular H.
class UpdatedCholesky {
 public:
  // Forgets the factor. The symmetric n x n matrix must outlive it.
  void reset(View matrix, Index n);

  // Makes the members those that are `wanted`, by updates or afresh, whichever is quicker.
  void choose(const std::vector<char>& wanted);

  // v <- inv(R'R) v, in the order of the members.
  void solve(Span v) const;

  const std::vector<Index>& members() const { return members_; }
  double ridge() const { return ridge_; }
  // The least share of a member's diagonal entry that the earlier members leave unexplained.
  double least_pivot() const;

 private:
  Index size() const { return std::ssize(members_); }
  double entry(Index a, Index b) const { return matrix_[a * n_ + b]; }
  double* row(Index i) { return &factor_[i * stride_]; }
  const double* row(Index i) const { return &factor_[i * stride_]; }
  void make_room(Index count);
  void factorise();
  void append(Index member);
  void remove(Index place);

  View matrix_;
  Index n_ = 0, stride_ = 0;
  double ridge_ = 0;
  std::vector<Index> members_;
  Buffer storage_;
  double* factor_ = nullptr;
  Vector scratch_;
};

}  // namespace gdfast
