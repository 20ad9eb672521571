#include "solvers/stochastic/risk_samples.hpp"

#include <algorithm>
#include <stdexcept>

#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"

namespace gdfast {
namespace {

// Rows are predicted and then accumulated in groups that stay in the cache in between.
constexpr Index kGroupRows = 32;
// Values in a chunk of draws: about a millisecond of work.
constexpr Index kChunkValues = 1 << 21;

// A shuffled row in Fortran order would cost a cache miss for each value.
Dataset in_row_order(const Dataset& source) {
  const Matrix& X = source.X;
  if (X.by_rows) return source;
  if (X.sparse()) throw std::invalid_argument("SGD needs sparse rows in CSR form");
  const auto storage = std::make_shared<std::pair<Buffer, Dataset>>(Buffer{}, source);
  Dataset copy = source;
  copy.owner = storage;
  copy.X.by_rows = true;
  copy.X.stride = X.cols;
  copy.X.values = visit_values(X, [&]<class T>(const T* values) -> const void* {
    constexpr Index kTile = 16;
    T* rows = storage->first.reserve<T>(X.rows * X.cols);
    parallel_ranges(X.rows, 512, [&](Index begin, Index end) {
      for (Index first = 0; first < X.cols; first += kTile) {
        const Index last = std::min(first + kTile, X.cols);
        for (Index i = begin; i < end; ++i) {
          for (Index j = first; j < last; ++j) rows[i * X.cols + j] = values[j * X.stride + i];
        }
      }
    });
    return rows;
  });
  return copy;
}

}  // namespace

RiskSamples::RiskSamples(Risk& risk, bool literal_weights) : risk(risk) {
  if (!risk.dataset()) throw std::invalid_argument("SGD needs rows in memory");
  data = in_row_order(*risk.dataset());
  count = data.X.rows;
  weight = data.weight;
  row_length = ceil_div(data.X.stored(), count);
  chunk_size = 1 + kChunkValues / ((row_length + 32) * data.outputs);
  row_slope_ = rows.row_loss(risk.loss.kind, false);
  if (!data.X.sparse()) zeros_.resize(data.X.cols);
  if (!weight || literal_weights) return;
  double total = 0, positive = 0;
  for (Index i = 0; i < count; ++i) {
    total += weight[i];
    positive += weight[i] > 0;
  }
  weight_factor = positive / total;
}

Proximal RiskSamples::proximal() const {
  Proximal proximal = risk.proximal;
  if (risk.layout.scale) {
    proximal.lower.resize(risk.size(), -kInfinity);
    proximal.upper.resize(risk.size(), kInfinity);
    proximal.lower.back() = std::max(proximal.lower.back(), risk.scale_floor);
    proximal.upper.back() = std::max(proximal.upper.back(), proximal.lower.back());
  }
  return proximal;
}

double RiskSamples::dot(Index row, const double* w) const {
  if (!data.X.sparse()) {
    return rows.dot(data.X, row, (risk.centre.empty() ? zeros_ : risk.centre).data(), w);
  }
  double sum = 0;
  for_each_in_line(data.X, row, [&](Index j, double value) { sum += value * w[j]; });
  return sum;
}

void RiskSamples::add(Index row, double factor, double* w) const {
  if (!data.X.sparse()) {
    return rows.add(data.X, row, (risk.centre.empty() ? zeros_ : risk.centre).data(), factor, w);
  }
  for_each_in_line(data.X, row, [&](Index j, double value) { w[j] += factor * value; });
}

LossSums RiskSamples::to_slopes(View x, const Draws& batch, Span dots, double* curvature) {
  const Layout& layout = risk.layout;
  const Index size = batch.count, outputs = layout.outputs, width = layout.width();
  const auto shift = [&](Index k, Index row) {
    return (layout.intercept ? x[k * width + layout.features] : 0) +
           (data.offset ? data.offset[k * count + row] : 0);
  };
  const auto weight_of = [&](Index row) { return weight ? weight_factor * weight[row] : 1; };
  if (size * outputs == 1 && !layout.scale && !curvature) {
    const Index row = batch.rows[0];
    dots[0] = weight_of(row) *
              row_slope_(risk.loss.parameter, dots[0] + shift(0, row), data.y[row]).slope;
    return {};
  }

  gathered_.resize((1 + 3 * outputs) * size);
  double *weights = gathered_.data(), *y = weights + size, *scores = y + outputs * size,
         *levers = scores + outputs * size;
  for (Index i = 0; i < size; ++i) {
    const Index row = batch.rows[i];
    weights[i] = weight_of(row);
    for (Index k = 0; k < data.targets; ++k) y[k * size + i] = data.y[k * count + row];
    for (Index k = 0; k < outputs; ++k) scores[k * size + i] = dots[k * size + i] + shift(k, row);
  }
  LossSums total;
  for (Index k = 0; k < data.targets; ++k) {
    const LossSums sums = kernels<LossKernels>().apply(
        risk.loss, {.rows = size,
                    .outputs = outputs / data.targets,
                    .dots = scores + k * size,
                    .y = y + k * size,
                    .weight = weights,
                    .scale = layout.scale ? x.back() : 1,
                    .slope = &dots[k * size],
                    .curvature = curvature ? curvature + k * size : nullptr,
                    .lever = levers,
                    .damping = 1,
                    .stride = size});
    total.value += sums.value + sums.probe;
    total.scale_slope += sums.scale_slope;
  }
  return total;
}

RiskSamples::Survey RiskSamples::accumulate(View x, const Draws& batch, double factor,
                                            Span gradient, bool curved) {
  const Layout& layout = risk.layout;
  const Index outputs = layout.outputs, width = layout.width();
  factor /= static_cast<double>(batch.count);
  if (curved) curvatures_.resize(batch.count * outputs);
  Survey survey;
  for (Index begin = 0; begin < batch.count; begin += kGroupRows) {
    if (begin > 0 && begin % chunk_size < kGroupRows) poll_interrupt();
    const Draws group = batch.part(begin, kGroupRows);
    const Index size = group.count;
    dots_.resize(size * outputs);
    for (Index i = 0; i < size; ++i) {
      fetch(group, i);
      for (Index k = 0; k < outputs; ++k) dots_[k * size + i] = dot(group.rows[i], &x[k * width]);
    }
    const LossSums sums =
        to_slopes(x, group, dots_, curved ? &curvatures_[begin * outputs] : nullptr);
    survey.value += factor * sums.value;
    if (layout.scale) gradient.back() += factor * sums.scale_slope;
    for (Index i = 0; i < size; ++i) {
      for (Index k = 0; k < outputs; ++k) {
        const Index row = group.rows[i];
        const double slope = dots_[k * size + i];
        if (slope == 0) continue;
        add(row, factor * slope, &gradient[k * width]);
        if (layout.intercept) gradient[k * width + layout.features] += factor * slope;
        if (curved) {
          survey.squared_slope +=
              factor * slope * (weight ? slope / (weight_factor * weight[row]) : slope);
        }
      }
    }
  }
  return survey;
}

void RiskSamples::add_gradient(View x, const Draws& batch, double factor, Span gradient) {
  accumulate(x, batch, factor, gradient, false);
}

RiskSamples::Survey RiskSamples::survey(View x, const Draws& batch, Span gradient) {
  return accumulate(x, batch, 1, gradient, true);
}

double RiskSamples::curvature_along(const Draws& batch, View p) const {
  const Layout& layout = risk.layout;
  const Index outputs = layout.outputs, width = layout.width();
  double sum = 0;
  for (Index begin = 0; begin < batch.count; begin += kGroupRows) {
    const Draws group = batch.part(begin, kGroupRows);
    for (Index i = 0; i < group.count; ++i) {
      for (Index k = 0; k < outputs; ++k) {
        const double curvature = curvatures_[begin * outputs + k * group.count + i];
        if (curvature == 0) continue;
        const double change = dot(group.rows[i], &p[k * width]) +
                              (layout.intercept ? p[k * width + layout.features] : 0);
        sum += curvature * change * change;
      }
    }
  }
  return sum / static_cast<double>(batch.count);
}

}  // namespace gdfast
