#include "objectives/memory_rows.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "kernels/products.hpp"
#include "kernels/vectors.hpp"
#include "objectives/row_block.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"

namespace gdfast {
namespace {

// Work is counted in values of X read for one output; a unit takes about 0.1 ns in cache.
constexpr double kLossWork = 16, kSparseWork = 8;
constexpr double kLaneWork = 1 << 16;  // handing over less costs more than it saves
constexpr double kPollWork = 1 << 22;
constexpr Index kMaxLanes = 64;

double work_of(const Matrix& X, const Request& request) {
  const double stored = X.stored() * (X.sparse() ? kSparseWork : 1);
  const double vectors = 1 + static_cast<double>(request.directions.size()) / request.x.size();
  const double gram = request.gram_count() * stored * (1 + X.stored() / (16.0 * X.rows));
  return (stored + kLossWork * X.rows) * request.layout.outputs * vectors + gram;
}

// A power of two, which the usual thread counts divide. Each lane has `output` sums of its own,
// which must cost little time and memory beside the data.
Index lane_count(const Matrix& X, double work, Index output, Index blocks) {
  const double by_memory = std::max(2.0, X.stored() / (4.0 * output));
  const double lanes = std::min({work / (kLaneWork + 24.0 * output), by_memory,
                                 static_cast<double>(std::min(kMaxLanes, blocks))});
  return std::bit_floor(static_cast<std::size_t>(std::max(lanes, 1.0)));
}

Index block_rows(const Matrix& X, const Request& request) {
  const Index row_bytes = std::max<Index>(1, X.stored() * X.value_size() / X.rows);
  const auto fitting = [&](Index bytes, Index least, Index most) {
    return std::clamp(bytes / row_bytes / 8 * 8, least, most);
  };
  if (X.cols == 0) return 4096;
  if (X.sparse()) return fitting(128 << 10, 8, 1024);
  // Each column of a block is a run that must be long enough to stream.
  if (!X.by_rows) return round_up(fitting(128 << 10, 256, 2048), kGramRows);
  if (request.gram != Gram::none) return round_up(fitting(32 << 10, 8, 512), kGramRows);
  return request.layout.outputs > 1 ? fitting(256 << 10, 16, 256) : fitting(16 << 10, 8, 512);
}

// Keeps memory busy throughout a sweep. Of the schemes timed, these were the fastest.
struct Prefetching {
  Lookahead predict, accumulate, gram;

  Prefetching(const Matrix& X, Index rows, const Request& request) {
    const Index block = rows * (X.by_rows ? X.stride : 1) * X.value_size();
    const Index distance = block < (32 << 10) ? 2 * block : block;
    if (request.gram != Gram::none) {
      gram = {block};
    } else if (!X.by_rows) {
      predict = {1024};
      accumulate = {block};
    } else {
      predict = {distance, request.gradient};
      accumulate = {distance + block / 2, true};
    }
  }
};

}  // namespace

Vector MemoryRows::typical_row() {
  return data_.X.sparse() ? Vector() : gdfast::typical_row(data_);
}

void MemoryRows::sum(const Request& request, Sums& sums) {
  const Matrix& X = data_.X;
  if (X.rows == 0) return sums.reset(request);
  if (request.centre.empty() && !X.sparse()) zeros_.resize(X.cols);
  const double* centre = request.centre.empty() ? zeros_.data() : request.centre.data();
  const bool csc = X.sparse() && !X.by_rows;
  if (csc && request.gram != Gram::none) throw std::logic_error("a Gram matrix needs CSR, not CSC");
  // So many columns that a block of them would leave the cache, or too few rows to share out.
  const bool wide =
      !X.sparse() && request.gram == Gram::none &&
      X.cols > (X.by_rows ? std::max<Index>(X.rows, 32768) : std::min<Index>(X.rows, 4096));
  csc || wide ? sum_by_columns(request, centre, sums) : sum_by_rows(request, centre, sums);
}

template <class Body>
void MemoryRows::for_each_lane(Index count, const Request& request, Sums& sums, Body body) {
  const auto run = [&](Index lane) {
    Sums& own = lane == 0 ? sums : lanes_[lane - 1];
    own.reset(request);
    body(lane, own);
  };
  if (count == 1) return run(0);
  if (std::ssize(lanes_) < count - 1) lanes_.resize(count - 1);
  parallel_for(count, run);
  sums.add(std::span(lanes_).first(count - 1));
}

// One fused sweep: each block is used for all three stages while it is in cache.
void MemoryRows::sum_by_rows(const Request& request, const double* centre, Sums& sums) {
  const Matrix& X = data_.X;
  const Index rows = std::min(block_rows(X, request), X.rows), blocks = ceil_div(X.rows, rows);
  const double work = work_of(X, request);
  const Index output = std::ssize(request.x) + std::ssize(request.directions) +
                       request.gram_count() * request.gram_size() * request.gram_size();
  const Index lanes = lane_count(X, work, output, blocks);
  const Index blocks_per_poll = 1 + static_cast<Index>(kPollWork * blocks / work);
  const Prefetching ahead(X, rows, request);
  for_each_lane(lanes, request, sums, [&](Index lane, Sums& own) {
    thread_local Buffer buffer;
    const RowTerms terms(buffer, request, rows);
    for (Index b = blocks * lane / lanes; b < blocks * (lane + 1) / lanes; ++b) {
      if ((b + 1) % blocks_per_poll == 0) poll_interrupt();
      const Index begin = b * rows, end = std::min(begin + rows, X.rows);
      Block block{X.slice_rows(begin, end), 0, centre, ahead.predict};
      if (X.cols > 0) predict(block, request, terms);
      apply_loss(data_, begin, end - begin, request, terms, own);
      block.ahead = ahead.accumulate;
      if (X.cols > 0) accumulate(block, request, terms, own);
      if (request.gram != Gram::none) {
        block.ahead = ahead.gram;
        accumulate_grams(block, data_.weight ? data_.weight + begin : nullptr, request, terms, own);
      }
    }
  });
}

// Two sweeps over whole columns, with the loss in between.
void MemoryRows::sum_by_columns(const Request& request, const double* centre, Sums& sums) {
  const Matrix& X = data_.X;
  const double work = work_of(X, request);
  const Index lanes = std::min<Index>(lane_count(X, work, X.rows * request.layout.outputs, X.cols),
                                      X.sparse() ? 4 : kMaxLanes);
  // The first column of part i of `parts`, which hold equal numbers of values.
  const auto boundary = [&](Index i, Index parts) {
    if (!X.sparse() || i == parts) return X.cols * i / parts;
    const Index wanted = X.start(0) + X.stored() * i / parts;
    return visit_sparse(X, [&](const auto*, const auto*, const auto* starts) -> Index {
      return std::lower_bound(starts, starts + X.cols, wanted) - starts;
    });
  };
  const auto columns = [&](Index i, Index parts) {
    poll_interrupt();
    const Index begin = boundary(i, parts);
    return Block{X.slice_cols(begin, boundary(i + 1, parts)),
                 begin,
                 X.sparse() ? nullptr : centre + begin,
                 {512}};
  };

  if (std::ssize(whole_columns_) < lanes) whole_columns_.resize(lanes);
  std::vector<RowTerms> parts;
  for (Index lane = 0; lane < lanes; ++lane)
    parts.emplace_back(whole_columns_[lane], request, X.rows);
  parallel_for(lanes, [&](Index lane) { predict(columns(lane, lanes), request, parts[lane]); });

  constexpr Index kRows = 1024;
  const RowTerms& terms = parts[0];
  const Index blocks = ceil_div(X.rows, kRows);
  const Index row_lanes = lane_count(X, 4 * kLossWork * X.rows, std::ssize(request.x), blocks);
  for_each_lane(row_lanes, request, sums, [&](Index lane, Sums& own) {
    for (Index b = blocks * lane / row_lanes; b < blocks * (lane + 1) / row_lanes; ++b) {
      const Index begin = b * kRows, rows = std::min(kRows, X.rows - begin);
      terms.for_each_product(request, [&](const double*, double* array, Index count) {
        for (Index k = 0; k < count; ++k) {
          double* total = array + k * terms.stride + begin;
          for (Index other = 1; other < lanes; ++other) {
            const double* part = parts[other].dots + (total - terms.dots);
            add_scaled({total, total + rows}, 1, {part, part + rows});
          }
        }
      });
      apply_loss(data_, begin, rows, request, terms.from(begin), own);
    }
  });

  const Index tasks = lane_count(X, work, 1, X.cols);
  parallel_for(tasks, [&](Index task) { accumulate(columns(task, tasks), request, terms, sums); });
}

}  // namespace gdfast
