#include "data/matrix.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <stdexcept>

#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"
#include "runtime/sentence.hpp"

namespace gdfast {
namespace {

const void* advance(const void* pointer, Index bytes) {
  return static_cast<const char*>(pointer) + bytes;
}

Matrix skip(Matrix X, bool whole_lines, Index count) {
  if (X.sparse()) {
    X.starts = advance(X.starts, count * (X.wide_indices ? 8 : 4));
  } else {
    X.values = advance(X.values, count * (whole_lines ? X.stride : 1) * X.value_size());
  }
  return X;
}

// Lines to a task, for about 100,000 values each.
Index lines_per_task(const Matrix& X) {
  return std::max<Index>(1, X.lines() / std::max<Index>(1, X.stored() >> 17));
}

}  // namespace

Matrix Matrix::slice_rows(Index begin, Index end) const {
  Matrix slice = skip(*this, by_rows, begin);
  slice.rows = end - begin;
  return slice;
}

Matrix Matrix::slice_cols(Index begin, Index end) const {
  Matrix slice = skip(*this, !by_rows, begin);
  slice.cols = end - begin;
  return slice;
}

bool check_structure(const Matrix& X, Index capacity) {
  std::atomic<bool> canonical = true;
  visit_sparse(X, [&]<class I>(const auto*, const I* indices, const I* starts) {
    if (starts[0] < 0 || starts[X.lines()] > capacity ||
        !std::is_sorted(starts, starts + X.lines() + 1)) {
      throw std::invalid_argument(sentence("X.indptr must not decrease, and must stay within the ",
                                           capacity, " stored values of X"));
    }
    parallel_ranges(X.lines(), lines_per_task(X), [&](Index begin, Index end) {
      const Index first = starts[begin], last = starts[end];
      if (first == last) return;
      // An index may fail to rise only where a line starts. If none does elsewhere, the ends of the
      // lines are the only indices that can be out of range.
      I falls = 0, low = indices[first], high = indices[last - 1];
      for (Index p = first + 1; p < last; ++p) falls += indices[p] <= indices[p - 1];
      for (Index i = begin + 1; i < end; ++i) {
        const Index p = starts[i];
        if (p == first || p == starts[i + 1]) continue;
        falls -= indices[p] <= indices[p - 1];
        low = std::min(low, indices[p]);
        high = std::max(high, indices[p - 1]);
      }
      if (falls != 0) {
        canonical = false;
        low = *std::min_element(indices + first, indices + last);
        high = *std::max_element(indices + first, indices + last);
      }
      if (low < 0 || high >= X.line_length()) {
        throw std::invalid_argument(sentence("X has the sparse index ", low < 0 ? low : high,
                                             ", out of range for its ", X.line_length(),
                                             X.by_rows ? " columns" : " rows"));
      }
    });
  });
  return canonical;
}

void check_finite(const Matrix& X, Index first_row) {
  const Index grain = lines_per_task(X);
  for (Index line = 0; line < X.lines(); ++line) {
    if (line % grain == 0) poll_interrupt();
    for_each_in_line(X, line, [&](Index place, double value) {
      if (std::isfinite(value)) return;
      throw std::invalid_argument(sentence("X contains ", std::isnan(value) ? "NaN" : "infinity",
                                           " at row ", first_row + (X.by_rows ? line : place),
                                           ", column ", X.by_rows ? place : line,
                                           "; every value must be finite, and none missing"));
    });
  }
}

}  // namespace gdfast
