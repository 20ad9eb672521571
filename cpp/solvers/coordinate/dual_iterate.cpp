#include "solvers/coordinate/dual_iterate.hpp"

#include <numeric>
#include <utility>

#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"

namespace gdfast {
namespace {

constexpr Index kPollValues = 1 << 22;
constexpr double kCachedValues = 2e6;   // about what the last cache holds
constexpr Index kLaneValues = 1 << 15;  // with fewer, a second lane gains nothing

void add(DualSums& total, const DualSums& part) {
  total.value += part.value;
  total.bulk += part.bulk;
  total.gap += part.gap;
  total.squares += part.squares;
  total.motion += part.motion;
}

// Calls task(lane, begin, end, scratch) on pieces of each lane's part of [0, count), and adds up.
template <class Task>
DualSums in_lanes(const DualProblem& problem, Index lanes, Index count, Task task) {
  const Matrix& X = problem.X;
  const Index piece = 1 + X.rows * kPollValues / ((X.stored() + 32 * X.rows) * problem.outputs);
  DualSums sums[2];
  parallel_for(lanes, [&](Index lane) {
    Vector scratch(4 * dual_line_size(problem.outputs) + 16);
    const Index end = count * (lane + 1) / lanes;
    for (Index begin = count * lane / lanes; begin < end; begin += piece) {
      add(sums[lane], task(lane, begin, std::min(begin + piece, end), scratch.data()));
      if (begin + piece < end) poll_interrupt();
    }
  });
  add(sums[0], sums[1]);
  return sums[0];
}

}  // namespace

DualIterate::DualIterate(const Risk& risk, View x0, std::uint64_t seed)
    : risk_(risk),
      problem_{.X = risk.dataset()->X,
               .loss = risk.loss,
               .outputs = risk.layout.outputs,
               .lines = &kernels<LineKernels>()},
      line_(dual_line_size(problem_.outputs)),
      table_size_(round_up((problem_.X.cols + 1) * line_, 16)),
      lanes_(problem_.X.stored() >= kLaneValues && problem_.X.rows >= 256 ? 2 : 1),
      tables_(table_buffer_.reserve(2 * lanes_ * table_size_)),
      spare_tables_(tables_ + lanes_ * table_size_),
      stretch_(problem_.outputs),
      centre_(problem_.outputs),
      slack_(problem_.X.rows),
      random_{seed} {
  const Index features = problem_.X.cols;
  // A single dense column counts as stored by columns, and is just as well rows.
  if (!std::exchange(problem_.X.by_rows, true)) problem_.X.stride = 1;
  const View l2 = View(risk.l2).first(features);
  problem_.freedom = 0.5 / l2[0];
  if (std::ranges::count(l2, l2[0]) < features) {
    for (const double own : l2) freedoms_.push_back(l2[0] / own);
    problem_.freedoms = freedoms_.data();
  }
  problem_.slack = slack_.data();
  parallel_for(lanes_, [&](Index lane) {
    std::fill_n(table(lane), table_size_, 0.0);
    for (Index k = 0; k < problem_.outputs && risk.layout.intercept; ++k) {
      table(lane)[features * line_ + k] = x0[k * risk.layout.width() + features];
    }
  });
  fill_records();
  calibrate();
}

DualRow& DualIterate::row(Index i) const {
  return *reinterpret_cast<DualRow*>(problem_.records + i * dual_row_size(problem_.outputs));
}

void DualIterate::fill_records() {
  const Dataset& data = *risk_.dataset();
  const Index n = data.X.rows, size = dual_row_size(problem_.outputs);
  const double inverse = 1 / (data.weight ? std::reduce(data.weight, data.weight + n) : n);
  problem_.records = record_buffer_.reserve(n * size);
  parallel_ranges(n, 1 + kLaneValues / size, [&](Index begin, Index end) {
    std::fill(problem_.records + begin * size, problem_.records + end * size, 0.0);
    for (Index i = begin; i < end; ++i) {
      row(i) = {data.y[i], (data.weight ? data.weight[i] : 1) * inverse, -1, 0};
      for (Index k = 0; k < problem_.outputs && data.offset; ++k) {
        problem_.records[i * size + 4 + k] = data.offset[k * n + i];
      }
    }
  });
  awake_.reserve(n);
  for (Index i = 0; i < n; ++i) {
    if (!data.weight || data.weight[i] > 0) awake_.push_back(i);
  }
  live_rows_ = std::ssize(awake_);
}

// Takes the sizes of rows, losses and curvatures from a few rows.
void DualIterate::calibrate() {
  const Index count = std::min<Index>(live_rows_, 64);
  Vector scratch(4 * line_ + 16), losses;
  double length = 0, curvature = 0;
  for (Index a = 0; a < count; ++a) {
    const Index i = awake_[a * live_rows_ / count];
    const DualSums own = kernels_.audit(problem_, i, i + 1, table(0), nullptr, scratch.data());
    length += problem_.freedom * problem_.lines->square(problem_.X, i, problem_.freedoms) / count;
    if (!(own.value > 0)) continue;
    losses.push_back(own.value / row(i).weight);
    // That of the parabola which touches the loss and has its minimum at zero.
    curvature += own.squares / (2 * own.value) / count;
  }
  std::ranges::sort(losses);
  if (!losses.empty() && !risk_.loss.traits.quadratic)
    problem_.cap = 1e3 * losses[losses.size() / 2];
  stiffness_ = curvature * length / live_rows_;
  if (!risk_.layout.intercept) return;
  // The intercept must be free beside both the features that could stand in for it and the loss.
  // More freedom than this slows the steps on text.
  const double beside_loss = std::max(0.02 * live_rows_, 10.0) / (curvature > 0 ? curvature : 1);
  problem_.intercept_freedom = std::max(0.05 * length, beside_loss);
}

// Each lane writes its own next table, which thus starts in its core's cache.
void DualIterate::merge_tables() {
  const Index size = problem_.X.cols * line_;
  parallel_for(lanes_, [&](Index lane) {
    double* merged = lanes_ == 1 ? tables_ : spare_tables_ + lane * table_size_;
    const double *first = table(0), *second = table(lanes_ - 1);
    for (Index p = 0; p < table_size_ && lanes_ > 1; ++p) merged[p] = 0.5 * (first[p] + second[p]);
    if (lane > 0) return;
    double sum = freedoms_.empty() ? dot({merged, merged + size}, {merged, merged + size}) : 0;
    for (Index j = 0; j < std::ssize(freedoms_); ++j) {
      const View line(merged + j * line_, line_);
      sum += dot(line, line) / freedoms_[j];
    }
    penalty_ = sum * 0.5 / problem_.freedom;
  });
  if (lanes_ > 1) std::swap(tables_, spare_tables_);
}

// Short rows are visited in runs of neighbours, as fetching one takes longer than its step. The
// runs are cut elsewhere in each epoch.
void DualIterate::draw_order() {
  const Matrix& X = problem_.X;
  const Index count = std::ssize(awake_);
  const bool cached = X.stored() * awake_share() < kCachedValues;
  const Index run = cached ? 1 : std::clamp<Index>(640 * X.rows / X.stored(), 1, 16);
  std::vector<Index> firsts;
  for (Index first = -random_.below(run); first < count; first += run) firsts.push_back(first);
  random_.shuffle(std::span(firsts));
  order_.resize(count);
  auto next = order_.begin();
  for (const Index first : firsts) {
    for (Index a = std::max<Index>(first, 0); a < std::min(first + run, count); ++a)
      *next++ = awake_[a];
  }
}

DualSums DualIterate::epoch() {
  const Index intercepts = problem_.X.cols * line_;
  for (Index k = 0; k < problem_.outputs; ++k) {
    centre_[k] = table(0)[intercepts + k];
    for (Index lane = 0; lane < lanes_; ++lane) table(lane)[intercepts + k] += stretch_[k];
  }
  ++epochs_;
  draw_order();
  DualSums sums =
      in_lanes(problem_, lanes_, std::ssize(awake_),
               [&](Index lane, Index begin, Index end, double* scratch) {
                 return kernels_.ascend(problem_, &order_[begin], end - begin,
                                        static_cast<double>(lanes_), table(lane), scratch);
               });
  merge_tables();
  for (Index k = 0; k < problem_.outputs; ++k) stretch_[k] = table(0)[intercepts + k] - centre_[k];
  sums.bulk += penalty_ + sleeping_bulk_;

  // A row sleeps if its prediction is further from mattering than steps now move it.
  margin_ = 4 * std::sqrt(sums.motion / std::max<Index>(std::ssize(awake_), 1));
  std::erase_if(awake_, [&](Index i) {
    const bool sleeps = slack_[i] > margin_;
    if (sleeps) sleeping_bulk_ += row(i).weight * std::min(row(i).value, problem_.cap);
    return sleeps;
  });
  return sums;
}

// The slopes sum to stretch / freedom, not zero, and the dual bound errs by that times the
// intercept's distance from its best value, which is many times the last move if the run is slow.
double DualIterate::intercept_gap() const {
  return risk_.layout.intercept
             ? (10 + epochs_) * dot(stretch_, stretch_) / problem_.intercept_freedom
             : 0;
}

DualSums DualIterate::audit(bool with_gradient) {
  const Index n = problem_.X.rows;
  DualSums sums =
      in_lanes(problem_, lanes_, n, [&](Index lane, Index begin, Index end, double* scratch) {
        double* gradient = with_gradient ? spare_tables_ + lane * table_size_ : nullptr;
        if (gradient && begin == n * lane / lanes_) std::fill_n(gradient, table_size_, 0.0);
        return kernels_.audit(problem_, begin, end, table(lane), gradient, scratch);
      });
  sums.gap += intercept_gap();
  value_ = sums.value += penalty_;
  sums.bulk += penalty_;
  if (std::ssize(awake_) == live_rows_) return sums;
  awake_.clear();
  sleeping_bulk_ = 0;
  for (Index i = 0; i < n; ++i) {
    if (row(i).weight > 0 && !(slack_[i] > margin_)) {
      awake_.push_back(i);
    } else {
      sleeping_bulk_ += row(i).weight * std::min(row(i).value, problem_.cap);
    }
  }
  return sums;
}

Vector DualIterate::untabled(const double* table) const {
  const Index width = risk_.layout.width();
  if (line_ == 1) return {table, table + width};
  Vector x(risk_.size());
  parallel_ranges(width, 1024, [&](Index begin, Index end) {
    for (Index k = 0; k < problem_.outputs; ++k) {
      for (Index j = begin; j < end; ++j) x[k * width + j] = table[j * line_ + k];
    }
  });
  return x;
}

Point DualIterate::point() const {
  const Span gradient(spare_tables_, table_size_);
  if (lanes_ == 2) add_scaled(gradient, 1, {spare_tables_ + table_size_, gradient.size()});
  Point point{x(), untabled(spare_tables_), value_};
  for (Index p = 0; p < std::ssize(point.x); ++p) point.gradient[p] += 2 * risk_.l2[p] * point.x[p];
  return point;
}

}  // namespace gdfast
