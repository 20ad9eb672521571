// The rows of a problem, in memory.
#pragma once

#include <memory>

#include "data/matrix.hpp"

namespace gdfast {

struct Dataset {
  Matrix X;
  Index outputs = 1;                  // predictions for a row: classes, or targets
  Index targets = 1;                  // 1 for class numbers, else `outputs`
  const double* y = nullptr;          // targets x rows
  const double* weight = nullptr;     // rows; null for all ones
  const double* offset = nullptr;     // outputs x rows; null for all zeros
  std::shared_ptr<const void> owner;  // keeps the arrays alive
};

// A copy of the given rows, in the same layout. Not for CSC.
Dataset take_rows(const Dataset& data, std::span<const Index> rows);

// About `count` rows, drawn evenly from the whole range so that sorted data is represented. The
// choice depends on the shape and layout alone.
std::vector<Index> spread_rows(const Matrix& X, Index count);

// For each dense column, the median of a few rows that have weight: a value within the bulk of the
// column, and exactly its value if it is constant.
Vector typical_row(const Dataset& data);

}  // namespace gdfast
