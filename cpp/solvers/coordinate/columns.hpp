// Copies of some columns of X, in the layout that a solver needs.
#pragma once

#include "objectives/risk.hpp"
#include "runtime/buffer.hpp"

namespace gdfast {

class ColumnCopier {
 public:
  explicit ColumnCopier(const Matrix& X);

  // The number of values stored in these columns.
  Index stored(std::span<const Index> columns) const;

  // The ascending `columns`, valid until the next call. A dense copy is always by columns.
  Matrix take(std::span<const Index> columns, bool by_rows);

 private:
  Matrix take_dense(std::span<const Index> columns);
  Matrix take_sparse(std::span<const Index> columns, bool by_rows);

  Matrix X_;
  std::vector<Index> counts_;  // sparse: of each column
  Buffer values_, indices_, starts_;
};

// The risk with centred columns. In a sparse matrix only full columns far from zero need it, and if
// there are any the values are copied.
Risk with_centred_columns(Risk risk);

}  // namespace gdfast
