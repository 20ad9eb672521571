#include "objectives/centring.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/buffer.hpp"

namespace gdfast {
namespace {

// A column that varies by less than this share of its size loses six digits in a Gram matrix.
constexpr double kNarrow = 1e-3;

// Whether x - centre is exact (Sterbenz's lemma).
bool is_near(double x, double centre) { return x / centre >= 0.5 && x / centre <= 2; }

// The first entry of each column whose entries are all stored and near it, else zero. Empty if no
// such column is worth it.
Vector sparse_centre(const Matrix& X, Centring wish) {
  struct Column {
    Index place = 0, near = 0;
    double first = 0, range = 0;

    bool add(Index row, double x) {
      if (row == 0) first = x;
      range = std::max(range, std::abs(x - first));
      return near == row && is_near(x, first) && ++near;
    }
  };
  std::vector<Column> columns;  // those that are full so far

  for (Index line = 0; line < X.lines(); ++line) {
    if (!X.by_rows) {
      if (X.start(line + 1) - X.start(line) < X.rows) continue;
      Column& column = columns.emplace_back(Column{line});
      for_each_in_line(X, line, [&](Index row, double x) { column.add(row, x); });
      continue;
    }
    auto next = columns.begin();
    for_each_in_line(X, line, [&](Index col, double x) {
      if (line == 0) {
        columns.emplace_back(Column{col}).add(0, x);
        return;
      }
      while (next != columns.end() && next->place < col) ++next;
      if (next != columns.end() && next->place == col) next->add(line, x);
    });
    std::erase_if(columns, [&](const Column& column) { return column.near <= line; });
    if (columns.empty()) return {};
  }
  std::erase_if(columns, [&](const Column& column) { return column.near < X.rows; });
  const auto worth_it = [&](const Column& column) {
    return wish == Centring::if_useful ||
           (column.range > 0 && column.range < kNarrow * std::abs(column.first));
  };
  if (std::ranges::none_of(columns, worth_it)) return {};
  Vector centre(X.cols);
  for (const Column& column : columns) centre[column.place] = column.first;
  return centre;
}

}  // namespace

Risk with_centred_columns(Risk risk, Centring wish) {
  risk.centre_columns();
  const Dataset* data = risk.dataset();
  if (!data || !data->X.sparse() || !risk.has_free_intercepts() || !risk.centre.empty()) {
    return risk;
  }
  const Matrix& X = data->X;
  Vector centre = sparse_centre(X, wish);
  if (centre.empty()) return risk;
  const auto storage = std::make_shared<std::pair<Buffer, std::shared_ptr<const void>>>();
  storage->second = data->owner;
  Dataset shifted = *data;
  shifted.owner = storage;
  visit_sparse(X, [&]<class T>(const T* values, const auto* indices, const auto* starts) {
    T* out = storage->first.reserve<T>(starts[X.lines()]);
    for (Index line = 0; line < X.lines(); ++line) {
      for (Index p = starts[line]; p < starts[line + 1]; ++p) {
        out[p] = values[p] - static_cast<T>(centre[X.by_rows ? indices[p] : line]);
      }
    }
    shifted.X.values = out;
  });
  // Sparse kernels ignore the centre; it only leads back to the user's intercept.
  Risk centred = risk.over(std::move(shifted));
  centred.centre = std::move(centre);
  return centred;
}

}  // namespace gdfast
