// The best constant for a robust loss, found exactly.
#pragma once

#include "objectives/risk.hpp"
#include "solvers/run.hpp"

namespace gdfast {

// For a constant risk in memory with the absolute, quantile, Welsch or Tukey loss.
Outcome exact_location(Risk& risk, Vector x0, const Settings& settings);

// The median of a constant risk's targets, and their robust scale.
std::pair<double, double> median_and_scale(const Dataset& data);

// Rows of values with any strides, counted in values.
struct Table {
  const double* values = nullptr;
  Index row_stride = 0, stride = 0;
};

// The best constant for each row, with NaN as missing; the squared and Huber losses too. If
// `relative`, the loss's threshold is in units of each row's robust scale. The weights may be null.
Vector locations(Table y, Table weights, Index rows, Index length, const Loss& loss, bool relative);

}  // namespace gdfast
