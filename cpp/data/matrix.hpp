// A view of a dense or sparse matrix that somebody else owns.
#pragma once

#include <cstdint>

#include "types.hpp"

namespace gdfast {

// The matrix is a sequence of lines: rows if `by_rows` (C order, CSR), else columns (Fortran order,
// CSC).
struct Matrix {
  Index rows = 0, cols = 0;
  bool by_rows = true;
  bool single = false;  // float, not double
  const void* values = nullptr;
  Index stride = 0;  // dense: the distance between lines, in values

  // Sparse: line i has values[p] in place indices[p], for starts[i] <= p < starts[i + 1].
  const void* indices = nullptr;
  const void* starts = nullptr;
  bool wide_indices = false;  // 64 bits, not 32

  GDFAST_INLINE bool sparse() const { return starts != nullptr; }
  GDFAST_INLINE Index lines() const { return by_rows ? rows : cols; }
  GDFAST_INLINE Index line_length() const { return by_rows ? cols : rows; }
  GDFAST_INLINE Index value_size() const { return single ? 4 : 8; }
  GDFAST_INLINE Index start(Index line) const {
    return wide_indices ? static_cast<const std::int64_t*>(starts)[line]
                        : static_cast<const std::int32_t*>(starts)[line];
  }
  GDFAST_INLINE Index stored() const { return sparse() ? start(lines()) - start(0) : rows * cols; }

  // A sparse matrix can be sliced only between its lines.
  Matrix slice_rows(Index begin, Index end) const;
  Matrix slice_cols(Index begin, Index end) const;
};

// Calls f(values) with the typed pointer.
template <class F>
GDFAST_INLINE decltype(auto) visit_values(const Matrix& X, F&& f) {
  return X.single ? f(static_cast<const float*>(X.values))
                  : f(static_cast<const double*>(X.values));
}

// Calls f(values, indices, starts) with the typed pointers of a sparse matrix.
template <class F>
GDFAST_INLINE decltype(auto) visit_sparse(const Matrix& X, F&& f) {
  return visit_values(X, [&](const auto* values) {
    using Wide = const std::int64_t*;
    using Narrow = const std::int32_t*;
    return X.wide_indices
               ? f(values, static_cast<Wide>(X.indices), static_cast<Wide>(X.starts))
               : f(values, static_cast<Narrow>(X.indices), static_cast<Narrow>(X.starts));
  });
}

// Calls f(place, value) for each stored value of one line. For code outside the hot loops.
template <class F>
void for_each_in_line(const Matrix& X, Index line, F&& f) {
  if (X.sparse()) {
    visit_sparse(X, [&](const auto* values, const auto* indices, const auto* starts) {
      for (Index p = starts[line]; p < starts[line + 1]; ++p) f(indices[p], values[p]);
    });
  } else {
    visit_values(X, [&](const auto* values) {
      for (Index j = 0; j < X.line_length(); ++j) f(j, values[line * X.stride + j]);
    });
  }
}

// Throws std::invalid_argument unless every index of a sparse matrix is safe to follow, given
// arrays of `capacity` values. Returns whether each line's indices strictly increase.
bool check_structure(const Matrix& X, Index capacity);

// Throws std::invalid_argument at a NaN or infinity, with its row (counted from `first_row`) and
// column.
void check_finite(const Matrix& X, Index first_row = 0);

}  // namespace gdfast
