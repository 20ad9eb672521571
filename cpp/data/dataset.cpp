#include "data/dataset.hpp"

#include <algorithm>
#include <array>

#include "runtime/buffer.hpp"
#include "runtime/pool.hpp"
#include "runtime/random.hpp"

namespace gdfast {
namespace {

constexpr Index kValuesPerTask = 1 << 16;

struct Storage {
  Buffer values, indices, starts, y, weight, offset;
};

template <class T>
const T* take_from_lines(const T* source, Index lines, Index stride, std::span<const Index> places,
                         Buffer& buffer) {
  if (!source) return nullptr;
  const Index count = std::ssize(places);
  T* copy = buffer.reserve<T>(lines * count);
  parallel_ranges(lines, 1 + kValuesPerTask / (count + 1), [&](Index begin, Index end) {
    for (Index j = begin; j < end; ++j) {
      for (Index i = 0; i < count; ++i) copy[j * count + i] = source[j * stride + places[i]];
    }
  });
  return copy;
}

Matrix take_dense(const Matrix& X, std::span<const Index> rows, Storage& storage) {
  Matrix copy = X;
  copy.rows = std::ssize(rows);
  copy.stride = copy.line_length();
  copy.values = visit_values(X, [&]<class T>(const T* values) -> const void* {
    if (!X.by_rows) return take_from_lines(values, X.cols, X.stride, rows, storage.values);
    T* taken = storage.values.reserve<T>(copy.rows * X.cols);
    parallel_ranges(copy.rows, 1 + 4 * kValuesPerTask / (X.cols + 1), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        std::copy_n(values + rows[i] * X.stride, X.cols, taken + i * X.cols);
      }
    });
    return taken;
  });
  return copy;
}

Matrix take_sparse(const Matrix& X, std::span<const Index> rows, Storage& storage) {
  Matrix copy = X;
  copy.rows = std::ssize(rows);
  visit_sparse(X, [&]<class T, class I>(const T* values, const I* indices, const I* starts) {
    I* new_starts = storage.starts.reserve<I>(copy.rows + 1);
    new_starts[0] = 0;
    for (Index i = 0; i < copy.rows; ++i) {
      new_starts[i + 1] = new_starts[i] + (starts[rows[i] + 1] - starts[rows[i]]);
    }
    T* new_values = storage.values.reserve<T>(new_starts[copy.rows]);
    I* new_indices = storage.indices.reserve<I>(new_starts[copy.rows]);
    parallel_ranges(copy.rows, 4096, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const Index length = new_starts[i + 1] - new_starts[i];
        std::copy_n(values + starts[rows[i]], length, new_values + new_starts[i]);
        std::copy_n(indices + starts[rows[i]], length, new_indices + new_starts[i]);
      }
    });
    copy.values = new_values;
    copy.indices = new_indices;
    copy.starts = new_starts;
  });
  return copy;
}

// Up to `count` rows at even steps of cumulative weight.
std::vector<Index> rows_by_weight(const Dataset& data, Index count) {
  const Index n = data.X.rows;
  std::vector<Index> rows;
  if (!data.weight) {
    for (Index i = 0; i < count; ++i) rows.push_back((2 * i + 1) * n / (2 * count));
    return rows;
  }
  // A few thousand evenly spaced rows tell where the weight is, unless they all have none.
  for (const Index step : {1 + n / 4096, Index{1}}) {
    double total = 0, seen = 0;
    for (Index i = 0; i < n; i += step) total += data.weight[i];
    for (Index i = 0; i < n && total > 0; i += step) {
      seen += data.weight[i] / total;
      while (std::ssize(rows) < count && (std::ssize(rows) + 0.5) / count <= seen)
        rows.push_back(i);
    }
    if (!rows.empty()) break;
  }
  return rows;
}

}  // namespace

Dataset take_rows(const Dataset& data, std::span<const Index> rows) {
  const auto storage = std::make_shared<Storage>();
  const Index n = data.X.rows;
  Dataset copy = data;
  copy.X =
      data.X.sparse() ? take_sparse(data.X, rows, *storage) : take_dense(data.X, rows, *storage);
  copy.y = take_from_lines(data.y, data.targets, n, rows, storage->y);
  copy.weight = take_from_lines(data.weight, 1, n, rows, storage->weight);
  copy.offset = take_from_lines(data.offset, data.outputs, n, rows, storage->offset);
  copy.owner = storage;
  return copy;
}

std::vector<Index> spread_rows(const Matrix& X, Index count) {
  // Runs of neighbours fill the cache lines that are fetched anyway.
  const Index run = std::min<Index>(X.rows, X.by_rows ? (X.sparse() || X.cols >= 32 ? 1 : 4) : 8);
  const Index slots = X.rows / run, draws = std::clamp<Index>(count / run, 1, slots);
  Random random;
  std::vector<Index> rows;
  rows.reserve(draws * run);
  const double spacing = static_cast<double>(slots) / static_cast<double>(draws);
  for (Index i = 0, begin = 0; i < draws; ++i) {
    const Index end = std::clamp<Index>(static_cast<Index>((i + 1) * spacing), begin + 1, slots);
    const Index first = (begin + random.below(end - begin)) * run;
    for (Index row = first; row < first + run; ++row) rows.push_back(row);
    begin = end;
  }
  return rows;
}

Vector typical_row(const Dataset& data) {
  // The median of 9 rows is an outlier only if 5 are, and is cheap beside one pass.
  constexpr Index kRows = 9;
  const Matrix& X = data.X;
  const std::vector<Index> rows = rows_by_weight(data, std::min(kRows, X.rows));
  const Index count = std::ssize(rows);
  const Index row_step = X.by_rows ? X.stride : 1, col_step = X.by_rows ? 1 : X.stride;
  Vector centre(X.cols);
  if (count == 0) return centre;
  visit_values(X, [&](const auto* values) {
    parallel_ranges(X.cols, 2048, [&](Index begin, Index end) {
      for (Index j = begin; j < end; ++j) {
        // Insertion by min and max has no branches, and NaN cannot derail it.
        std::array<double, kRows> sorted{};
        for (Index i = 0; i < count; ++i) {
          double value = values[rows[i] * row_step + j * col_step];
          for (Index k = 0; k < i; ++k) {
            const double lower = std::min(sorted[k], value);
            value = std::max(sorted[k], value);
            sorted[k] = lower;
          }
          sorted[i] = value;
        }
        centre[j] = sorted[count / 2];
      }
    });
  });
  return centre;
}

}  // namespace gdfast
