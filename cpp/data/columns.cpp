#include "data/columns.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"

namespace gdfast {
namespace {

constexpr Index kValuesPerTask = 1 << 16;

// Columns a multiple of 4 KB apart would compete for cache sets.
Index column_stride(Index rows) { return round_up(rows, 16) | 16; }

// Writes the columns from line `first` of a buffer that has room for `capacity`.
const void* copy_dense(const Matrix& X, std::span<const Index> columns, Buffer& buffer, Index first,
                       Index capacity) {
  const Index stride = column_stride(X.rows), count = std::ssize(columns);
  return visit_values(X, [&]<class T>(const T* values) -> const void* {
    T* start = buffer.reserve<T>(stride * capacity);
    T* out = start + first * stride;
    if (!X.by_rows) {
      parallel_ranges(count, 1 + kValuesPerTask / X.rows, [&](Index begin, Index end) {
        for (Index j = begin; j < end; ++j) {
          std::copy_n(values + columns[j] * X.stride, X.rows, out + j * stride);
        }
      });
      return start;
    }
    constexpr Index kTileRows = 16;
    const Index grain = round_up(1 + kValuesPerTask / (count + 1), kTileRows);
    parallel_ranges(X.rows, grain, [&](Index begin, Index end) {
      for (Index top = begin; top < end; top += kTileRows) {
        for (Index j = 0; j < count; ++j) {
          for (Index i = top; i < std::min(top + kTileRows, end); ++i) {
            out[j * stride + i] = values[i * X.stride + columns[j]];
          }
        }
      }
    });
    return start;
  });
}

// Calls f(row, p) in order for each entry of a CSR matrix whose column is wanted.
template <class I, class F>
void for_each_wanted(const Matrix& X, const I* indices, const I* starts,
                     std::span<const Index> columns, F&& f) {
  constexpr Index kLanes = 8;
  std::vector<char> wanted(X.cols);
  for (const Index j : columns) wanted[j] = true;
  const Index grain = 1 + X.rows * kValuesPerTask / (X.stored() + 1);
  Buffer buffers[kLanes];
  for (Index top = 0; top < X.rows; top += kLanes * grain) {
    poll_interrupt();
    std::span<I> found[kLanes];
    parallel_ranges(std::min(kLanes * grain, X.rows - top), grain, [&](Index begin, Index end) {
      const I first = starts[top + begin], last = starts[top + end];
      I* places = buffers[begin / grain].reserve<I>(last - first + 1);
      const char* flags = wanted.data();
      std::size_t count = 0;
      // Sifted without branches, which would be unpredictable.
      for (I p = first; p < last; ++p) {
        places[count] = p;
        count += flags[indices[p]];
      }
      found[begin / grain] = {places, count};
    });
    Index row = top;
    for (const std::span<I> places : found) {
      for (const I p : places) {
        while (starts[row + 1] <= p) ++row;
        f(row, p);
      }
    }
  }
}

}  // namespace

std::vector<Index> first_indices(Index count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

ColumnStore::ColumnStore(const Matrix& X) : X_(X), copied_(X) {
  copied_.cols = 0;
  copied_.by_rows = false;
  copied_.stride = column_stride(X.rows);
  if (!X.sparse()) return;
  counts_.resize(X.cols);
  visit_sparse(X, [&](const auto*, const auto* indices, const auto* starts) {
    if (X.by_rows) {
      for (Index p = starts[0], end = starts[X.rows]; p < end; ++p) ++counts_[indices[p]];
    } else {
      for (Index j = 0; j < X.cols; ++j) counts_[j] = starts[j + 1] - starts[j];
    }
  });
}

Index ColumnStore::stored(std::span<const Index> columns) const {
  Index total = 0;
  for (const Index j : columns) total += X_.sparse() ? counts_[j] : X_.rows;
  return total;
}

Columns ColumnStore::view(std::span<const Index> columns) {
  if (!X_.by_rows) return {X_, {columns.begin(), columns.end()}};
  line_.resize(X_.cols, -1);
  std::vector<Index> fresh, lines;
  for (const Index j : columns) {
    if (line_[j] < 0) {
      line_[j] = copied_.cols + std::ssize(fresh);
      fresh.push_back(j);
    }
    lines.push_back(line_[j]);
  }
  // There is room for all of X, but memory that is never written costs nothing.
  if (X_.sparse()) {
    transpose_sparse(fresh);
  } else {
    copied_.values = copy_dense(X_, fresh, copied_arrays_.values, copied_.cols, X_.cols);
  }
  copied_.cols += std::ssize(fresh);
  return {copied_, std::move(lines)};
}

void ColumnStore::transpose_sparse(std::span<const Index> columns) {
  visit_sparse(X_, [&]<class T, class I>(const T* values, const I* indices, const I* starts) {
    T* new_values = copied_arrays_.values.reserve<T>(X_.stored());
    I* new_indices = copied_arrays_.indices.reserve<I>(X_.stored());
    I* new_starts = copied_arrays_.starts.reserve<I>(X_.cols + 1);
    copied_.values = new_values;
    copied_.indices = new_indices;
    copied_.starts = new_starts;
    new_starts[0] = 0;
    if (columns.empty()) return;
    std::vector<I> next(X_.cols);
    for (const Index j : columns) {
      next[j] = new_starts[line_[j]];
      new_starts[line_[j] + 1] = next[j] + static_cast<I>(counts_[j]);
    }
    for_each_wanted(X_, indices, starts, columns, [&](Index row, I p) {
      const I place = next[indices[p]]++;
      new_indices[place] = static_cast<I>(row);
      new_values[place] = values[p];
    });
  });
}

Matrix ColumnStore::for_gram(std::span<const Index> columns) {
  const Index count = std::ssize(columns);
  if (count == X_.cols && (X_.by_rows || !X_.sparse())) return X_;
  if (X_.sparse()) return sparse_rows(columns);
  Matrix copy = copied_;
  copy.cols = count;
  copy.values = copy_dense(X_, columns, gram_arrays_.values, 0, count);
  return copy;
}

Matrix ColumnStore::sparse_rows(std::span<const Index> columns) {
  Matrix copy = X_;
  copy.cols = std::ssize(columns);
  copy.by_rows = true;
  visit_sparse(X_, [&]<class T, class I>(const T* values, const I* indices, const I* starts) {
    T* new_values = gram_arrays_.values.reserve<T>(stored(columns));
    I* new_indices = gram_arrays_.indices.reserve<I>(stored(columns));
    I* new_starts = gram_arrays_.starts.reserve<I>(X_.rows + 2);
    copy.values = new_values;
    copy.indices = new_indices;
    copy.starts = new_starts;
    std::fill_n(new_starts, X_.rows + 2, 0);
    if (columns.empty()) return;
    if (X_.by_rows) {
      std::vector<I> place(X_.cols);
      for (Index j = 0; j < copy.cols; ++j) place[columns[j]] = static_cast<I>(j);
      for_each_wanted(X_, indices, starts, columns, [&](Index row, I p) {
        ++new_starts[row + 1];
        *new_indices++ = place[indices[p]];
        *new_values++ = values[p];
      });
      std::partial_sum(new_starts, new_starts + X_.rows + 1, new_starts);
      return;
    }
    // next[row] is where the row's next entry goes, and so ends as the start of the next row.
    I* next = new_starts + 1;
    for (const Index j : columns) {
      for (Index p = starts[j]; p < starts[j + 1]; ++p) ++next[indices[p] + 1];
    }
    std::partial_sum(next, next + X_.rows, next);
    for (Index j = 0; j < copy.cols; ++j) {
      poll_interrupt();
      for (Index p = starts[columns[j]]; p < starts[columns[j] + 1]; ++p) {
        const I place = next[indices[p]]++;
        new_indices[place] = static_cast<I>(j);
        new_values[place] = values[p];
      }
    }
  });
  return copy;
}

}  // namespace gdfast
