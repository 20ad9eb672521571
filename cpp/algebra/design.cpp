#include "algebra/design.hpp"

#include <bit>
#include <numeric>
#include <optional>

#include "algebra/scores.hpp"
#include "data/columns.hpp"
#include "kernels/products.hpp"
#include "kernels/vectors.hpp"
#include "runtime/buffer.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"

namespace gdfast {
namespace {

// Adds up body(begin, end, sums) over blocks of rows; `work` is about 0.1 ns for each unit.
Vector sum_blocks(const Matrix& X, Index size, double work,
                  const std::function<void(Index, Index, double*)>& body) {
  const double by_memory = std::max(X.sparse() ? 1.0 : 2.0, X.stored() / (8.0 * size));
  const double wanted = std::min({work / (65536 + 24.0 * size), by_memory, X.rows / 64.0, 32.0});
  const Index lanes = std::bit_floor(static_cast<std::size_t>(std::max(wanted, 1.0)));
  const Index block = work > 1e5 * X.rows ? kGramRows : 8 * kGramRows;
  std::vector<Vector> sums(lanes);
  parallel_for(lanes, [&](Index lane) {
    sums[lane].resize(size + 8);  // the padding keeps lanes off each other's cache lines
    const Index end = X.rows * (lane + 1) / lanes;
    for (Index begin = X.rows * lane / lanes; begin < end; begin += block) {
      if (work > 1e8) poll_interrupt();
      body(begin, std::min(begin + block, end), sums[lane].data());
    }
  });
  for (Index lane = 1; lane < lanes; ++lane) add_scaled(sums[0], 1, sums[lane]);
  sums[0].resize(size);
  return std::move(sums[0]);
}

// See GramOperands. The rows of the result are not padded.
Vector lower_gram(const Matrix& X, const double* weight, const double* centre,
                  const double* row_centre, bool ones, bool single) {
  const Index n = X.cols + ones, stride = gram_stride(n);
  const Index ahead = kGramRows * (X.by_rows ? X.stride : 1) * X.value_size();
  const double work = X.stored() * (X.sparse() ? 8 : 1) * (2 + X.stored() / (16.0 * X.rows));
  Vector sums = sum_blocks(X, stride * stride, work, [&](Index begin, Index end, double* gram) {
    thread_local Buffer buffer;
    double* scratch = X.sparse() ? nullptr : buffer.reserve(stride * (kGramRows + 1));
    gram_for(X).accumulate(X.slice_rows(begin, end),
                           {weight + begin, centre, ones, nullptr, gram, scratch, ahead, single,
                            row_centre && !X.sparse() ? row_centre + begin : nullptr});
  });
  for (Index i = 1; i < n && stride > n; ++i) {
    std::copy(&sums[i * stride], &sums[i * stride] + n, &sums[i * n]);
  }
  sums.resize(n * n);
  return sums;
}

Index bytes_ahead(const Matrix& X) {
  return X.by_rows ? 8 * X.stride * X.value_size() + 2048 : 512;
}

}  // namespace

Design::Design(const Matrix& X, View centre, bool intercept)
    : X(X),
      centre(centre.empty() ? Vector(X.sparse() ? 0 : X.cols)
                            : Vector(centre.begin(), centre.end())),
      intercept(intercept) {}

void Design::multiply(View x, double* out) const {
  const double constant = intercept ? x.back() : 0;
  if (X.cols == 0) return std::fill(out, out + X.rows, constant);
  compute_scores(X, x.data(), X.cols, {&constant, 1}, centre, out);
}

Vector Design::accumulate(const double* v, bool squared) const {
  const ProductKernels& products = products_for(X);
  const auto kernel = squared ? products.accumulate_squares : products.accumulate;
  if (!X.sparse() && X.cols > std::max<Index>(X.rows, 4096)) {
    Vector sums(size());
    parallel_ranges(X.cols, 2048, [&](Index begin, Index end) {
      kernel(X.slice_cols(begin, end), {v, 0, &sums[begin], 0, 1, &centre[begin], {512}});
    });
    if (intercept) sums.back() = std::reduce(v, v + X.rows);
    return sums;
  }
  const double work = X.stored() * (X.sparse() ? 8.0 : 1.0) + 4.0 * X.rows;
  return sum_blocks(X, size(), work, [&](Index begin, Index end, double* sums) {
    if (X.cols > 0) {
      kernel(X.slice_rows(begin, end), {v + begin, 0, sums, 0, 1, centre.data(), bytes_ahead(X)});
    }
    if (intercept) sums[X.cols] += std::reduce(v + begin, v + end);
  });
}

Vector Design::transposed(const double* v) const { return accumulate(v, false); }

Vector Design::gram_diagonal(const double* weight) const { return accumulate(weight, true); }

Vector Design::gram(const double* weight, bool single) const {
  if (X.cols == 0) return gram_diagonal(weight);
  return lower_gram(X, weight, centre.data(), nullptr, intercept, single);
}

Vector Design::row_gram(View weight) const {
  std::optional<ColumnStore> store;
  Matrix T = X.sparse() ? store.emplace(X).view(first_indices(X.cols)).X : X;
  std::swap(T.rows, T.cols);
  T.by_rows = !T.by_rows;
  return lower_gram(T, weight.data(), Vector(T.cols).data(), centre.data(), false, false);
}

Vector Design::row_lengths(View Z) const {
  constexpr Index kRows = 256;
  const Index count = std::ssize(Z) / size();
  Vector lengths(X.rows);
  parallel_ranges(X.rows, 32 * kRows, [&](Index first, Index last) {
    Vector scores(count * kRows);
    for (Index begin = first; begin < last; begin += kRows) {
      const Index rows = std::min(kRows, last - begin);
      if (X.cols > 0) {
        products_for(X).multiply(
            X.slice_rows(begin, begin + rows),
            {Z.data(), size(), scores.data(), kRows, count, centre.data(), bytes_ahead(X)});
      }
      double* squares = &lengths[begin];
      for (Index k = 0; k < count; ++k) {
        const double constant = intercept ? Z[k * size() + X.cols] : 0;
        for (Index i = 0; i < rows; ++i) {
          const double score = scores[k * kRows + i] + constant;
          squares[i] += score * score;
        }
      }
      for (Index i = 0; i < rows; ++i) squares[i] = std::sqrt(squares[i]);
    }
  });
  return lengths;
}

}  // namespace gdfast
