// Some columns of X, in the layout that a solver needs.
#pragma once

#include "data/matrix.hpp"
#include "runtime/buffer.hpp"

namespace gdfast {

// 0, 1, ..., count - 1.
std::vector<Index> first_indices(Index count);

// Column j is line `lines[j]` of a matrix that is stored by columns.
struct Columns {
  Matrix X;
  std::vector<Index> lines;

  Index length(Index j) const {
    return X.sparse() ? X.start(lines[j] + 1) - X.start(lines[j]) : X.rows;
  }
};

// All lists of columns are ascending.
class ColumnStore {
 public:
  explicit ColumnStore(const Matrix& X);

  // The number of values in these columns.
  Index stored(std::span<const Index> columns) const;

  // If X is stored by rows, each column is copied the first time that it is wanted.
  Columns view(std::span<const Index> columns);

  // A matrix that the pass can make a Gram matrix of, valid until the next call.
  Matrix for_gram(std::span<const Index> columns);

 private:
  struct Arrays {
    Buffer values, indices, starts;
  };

  void transpose_sparse(std::span<const Index> columns);
  Matrix sparse_rows(std::span<const Index> columns);

  Matrix X_, copied_;
  std::vector<Index> counts_;  // sparse: of each column
  std::vector<Index> line_;    // of each column in `copied_`, or -1
  Arrays copied_arrays_, gram_arrays_;
};

}  // namespace gdfast
