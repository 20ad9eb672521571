#include "solvers/nonsmooth/design.hpp"

#include <bit>
#include <numeric>

#include "kernels/products.hpp"
#include "kernels/vectors.hpp"
#include "objectives/scores.hpp"
#include "runtime/buffer.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"
#include "solvers/coordinate/columns.hpp"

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

Index bytes_ahead(const Matrix& X) {
  return X.by_rows ? 8 * X.stride * X.value_size() + 2048 : 512;
}

}  // namespace

std::vector<Index> all_columns(const Matrix& X) {
  std::vector<Index> columns(X.cols);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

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

Vector Design::gram(const double* weight) const {
  if (X.cols == 0) return gram_diagonal(weight);
  const Index n = size(), stride = gram_stride(n);
  const double work = X.stored() * (X.sparse() ? 8 : 1) * (2 + X.stored() / (16.0 * X.rows));
  Vector sums = sum_blocks(X, stride * stride, work, [&](Index begin, Index end, double* gram) {
    thread_local Buffer buffer;
    double* scratch = X.sparse() ? nullptr : buffer.reserve(stride * (kGramRows + 1));
    gram_for(X).accumulate(X.slice_rows(begin, end),
                           {weight + begin, centre.data(), intercept, nullptr, gram, scratch});
  });
  for (Index i = 1; i < n && stride > n; ++i) {
    std::copy(&sums[i * stride], &sums[i * stride] + n, &sums[i * n]);
  }
  sums.resize(n * n);
  return sums;
}

Vector Design::row_gram(View weight) const {
  const auto flipped = [](Matrix M) {
    std::swap(M.rows, M.cols);
    M.by_rows = !M.by_rows;
    return Design(M, {}, false);
  };
  const Index n = X.rows;
  Vector sums;
  if (X.sparse()) {
    sums = flipped(ColumnStore(X).view(all_columns(X)).X).gram(weight.data());
  } else {
    // The kernels cannot centre rows, so centred columns are copied, a slab at a time.
    sums.resize(n * n);
    const Index width = std::min(X.cols, std::max<Index>(2048, n));
    Vector slab(n * width);
    for (Index first = 0; first < X.cols; first += width) {
      const Matrix part = X.slice_cols(first, std::min(first + width, X.cols));
      Matrix copy = part;
      copy.single = false;
      copy.values = slab.data();
      copy.stride = part.line_length();
      parallel_ranges(part.lines(), 64, [&](Index begin, Index end) {
        for (Index line = begin; line < end; ++line) {
          for_each_in_line(part, line, [&](Index place, double value) {
            slab[line * copy.stride + place] = value - centre[first + (X.by_rows ? place : line)];
          });
        }
      });
      add_scaled(sums, 1, flipped(copy).gram(&weight[first]));
    }
  }
  for (double& sum : sums) sum += intercept ? weight.back() : 0;
  return sums;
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
