#include "solvers/coordinate/columns.hpp"

#include <numeric>

#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"

namespace gdfast {
namespace {

constexpr Index kValuesPerTask = 1 << 16;
constexpr Index kLinesPerPoll = 1 << 14;

// Whether x - centre is exact (Sterbenz's lemma).
bool is_near(double x, double centre) { return x / centre >= 0.5 && x / centre <= 2; }

// The first entry of each column whose entries are all stored and near it, else zero. Empty if
// there is no such column.
Vector sparse_centre(const Matrix& X) {
  Vector centre(X.cols);
  std::vector<Index> near(X.cols);
  const auto count = [&](Index row, Index col, double x) {
    if (row == 0) centre[col] = x;
    return near[col] == row && is_near(x, centre[col]) && ++near[col];
  };
  for (Index line = 0; line < X.lines(); ++line) {
    bool any = false;
    if (X.by_rows) {
      for_each_in_line(X, line, [&](Index col, double x) { any |= count(line, col, x); });
      if (!any) return {};
    } else if (X.start(line + 1) - X.start(line) == X.rows) {
      for_each_in_line(X, line, [&](Index row, double x) { count(row, line, x); });
    }
  }
  for (Index j = 0; j < X.cols; ++j) centre[j] = near[j] == X.rows ? centre[j] : 0;
  return std::ranges::count(near, X.rows) > 0 ? centre : Vector();
}

bool has_bounded_intercept(const Risk& risk) {
  for (Index k = 1; k <= risk.layout.outputs && risk.proximal.bounded(); ++k) {
    const Index j = k * risk.layout.width() - 1;
    if (risk.proximal.lower[j] > -kInfinity || risk.proximal.upper[j] < kInfinity) return true;
  }
  return false;
}

}  // namespace

ColumnCopier::ColumnCopier(const Matrix& X) : X_(X) {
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

Index ColumnCopier::stored(std::span<const Index> columns) const {
  Index total = 0;
  for (const Index j : columns) total += X_.sparse() ? counts_[j] : X_.rows;
  return total;
}

Matrix ColumnCopier::take(std::span<const Index> columns, bool by_rows) {
  const bool suitable = X_.by_rows == by_rows || (by_rows && !X_.sparse());
  if (std::ssize(columns) == X_.cols && suitable) return X_;
  return X_.sparse() ? take_sparse(columns, by_rows) : take_dense(columns);
}

Matrix ColumnCopier::take_dense(std::span<const Index> columns) {
  Matrix copy = X_;
  copy.cols = std::ssize(columns);
  copy.by_rows = false;
  copy.stride = round_up(X_.rows, 16);
  // Columns a multiple of 4 KB apart would compete for cache sets.
  if (copy.stride % 128 == 0) copy.stride += 16;
  copy.values = visit_values(X_, [&]<class T>(const T* values) -> const void* {
    T* out = values_.reserve<T>(copy.stride * copy.cols);
    if (!X_.by_rows) {
      parallel_ranges(copy.cols, 1 + kValuesPerTask / X_.rows, [&](Index begin, Index end) {
        for (Index j = begin; j < end; ++j) {
          std::copy_n(values + columns[j] * X_.stride, X_.rows, out + j * copy.stride);
        }
      });
      return out;
    }
    constexpr Index kTileRows = 16;
    const Index grain = round_up(1 + kValuesPerTask / (copy.cols + 1), kTileRows);
    parallel_ranges(X_.rows, grain, [&](Index begin, Index end) {
      for (Index top = begin; top < end; top += kTileRows) {
        for (Index j = 0; j < copy.cols; ++j) {
          for (Index i = top; i < std::min(top + kTileRows, end); ++i) {
            out[j * copy.stride + i] = values[i * X_.stride + columns[j]];
          }
        }
      }
    });
    return out;
  });
  return copy;
}

Matrix ColumnCopier::take_sparse(std::span<const Index> columns, bool by_rows) {
  Matrix copy = X_;
  copy.cols = std::ssize(columns);
  copy.by_rows = by_rows;
  const Index total = stored(columns);
  visit_sparse(X_, [&]<class T, class I>(const T* values, const I* indices, const I* starts) {
    T* new_values = values_.reserve<T>(total + 1);
    I* new_indices = indices_.reserve<I>(total + 1);
    // next[line] is where the line's next entry goes, and so ends as the start of the next line.
    I* new_starts = starts_.reserve<I>(copy.lines() + 2);
    I* next = new_starts + 1;
    std::fill_n(new_starts, copy.lines() + 2, 0);
    for (Index j = 0; j < copy.cols && !by_rows; ++j) next[j + 1] = counts_[columns[j]];
    for (Index j = 0; j < copy.cols && by_rows && !X_.by_rows; ++j) {
      for (Index p = starts[columns[j]]; p < starts[columns[j] + 1]; ++p) ++next[indices[p] + 1];
    }
    std::partial_sum(next, next + copy.lines(), next);
    const auto put = [&](I& cursor, Index place, T value) {
      const I p = cursor++;
      new_indices[p] = static_cast<I>(place);
      new_values[p] = value;
    };
    if (X_.by_rows) {
      std::vector<I> place(X_.cols, -1), kept(X_.cols + 1);
      for (Index j = 0; j < copy.cols; ++j) place[columns[j]] = static_cast<I>(j);
      I written = 0;
      for (Index i = 0; i < X_.rows; ++i) {
        if ((i + 1) % kLinesPerPoll == 0) poll_interrupt();
        // Sifted without branches, which would be unpredictable.
        Index count = 0;
        for (I p = starts[i], end = starts[i + 1]; p < end; ++p) {
          kept[count] = p;
          count += place[indices[p]] >= 0;
        }
        for (const I p : std::span(kept).first(count)) {
          const I j = place[indices[p]];
          by_rows ? put(written, j, values[p]) : put(next[j], i, values[p]);
        }
        if (by_rows) next[i] = written;
      }
    } else {
      for (Index j = 0; j < copy.cols; ++j) {
        const Index begin = starts[columns[j]], count = counts_[columns[j]];
        if (count > kLinesPerPoll) poll_interrupt();
        if (by_rows) {
          for (Index p = begin; p < begin + count; ++p) put(next[indices[p]], j, values[p]);
        } else {
          std::copy_n(values + begin, count, new_values + next[j]);
          std::copy_n(indices + begin, count, new_indices + next[j]);
          next[j] += static_cast<I>(count);
        }
      }
    }
    copy.values = new_values;
    copy.indices = new_indices;
    copy.starts = new_starts;
  });
  return copy;
}

Risk with_centred_columns(Risk risk) {
  risk.centre_columns();
  const Dataset* data = risk.dataset();
  if (!data || !data->X.sparse() || !risk.layout.intercept || !risk.centre.empty() ||
      has_bounded_intercept(risk)) {
    return risk;
  }
  const Matrix& X = data->X;
  Vector centre = sparse_centre(X);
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
