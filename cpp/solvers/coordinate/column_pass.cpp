#include "solvers/coordinate/column_pass.hpp"

#include <numeric>

#include "kernels/products.hpp"
#include "kernels/row_losses.hpp"
#include "kernels/vectors.hpp"
#include "runtime/pool.hpp"

namespace gdfast {
namespace {

constexpr Index kRowsPerTask = 4096, kValuesPerTask = 1 << 15;

double total(View values) { return std::reduce(values.begin(), values.end()); }

}  // namespace

ColumnPass::ColumnPass(Risk& risk) : risk_(risk), data_(*risk.dataset()) {
  const Index n = data_.X.rows;
  weight = data_.weight ? Vector(data_.weight, data_.weight + n) : Vector(n, 1.0);
  scale(weight, 1 / total(weight));
  slope.resize(risk.layout.outputs * n);
}

void ColumnPass::run(View x, bool curved, double damping) {
  ++risk_.value_count;
  ++risk_.gradient_count;
  sums.gradient.resize(x.size());
  if (curved) {
    curvature.resize(slope.size());
    lever.resize(risk_.loss.traits.softmax || risk_.layout.scale ? slope.size() : 0);
    sums.diagonal.resize(x.size());
    sums.coupling.resize(x.size());
  }
  predict(x);
  apply_loss(x, curved, damping);
  accumulate(curved);
}

void ColumnPass::predict(View x) {
  const Matrix& X = data_.X;
  const Layout& layout = risk_.layout;
  dots_.assign(slope.size(), 0.0);
  const Index grain = X.sparse() ? X.rows : round_up(std::min(kRowsPerTask, X.rows / 2 + 256), 8);
  const Index parts = ceil_div(X.rows, grain);
  parallel_ranges(layout.outputs * parts, 1, [&](Index task, Index) {
    const Index k = task / parts, begin = task % parts * grain;
    const Matrix rows = X.slice_rows(begin, std::min(begin + grain, X.rows));
    for (Index j = 0; j < X.cols; ++j) {
      const double w = x[k * layout.width() + j];
      if (w != 0) lines_.add(rows, j, centre(j), w, nullptr, &dots_[k * X.rows + begin]);
    }
  });
}

void ColumnPass::apply_loss(View x, bool curved, double damping) {
  const Layout& layout = risk_.layout;
  const Index n = data_.X.rows, parts = ceil_div(n, kRowsPerTask);
  std::vector<LossSums> results((risk_.loss.traits.softmax ? 1 : layout.outputs) * parts);
  parallel_ranges(std::ssize(results), 1, [&](Index task, Index) {
    const Index k = task / parts, begin = task % parts * kRowsPerTask, at = k * n + begin;
    results[task] = kernels<LossKernels>().apply(
        risk_.loss, {.rows = std::min(kRowsPerTask, n - begin),
                     .outputs = layout.outputs,
                     .dots = &dots_[at],
                     .intercept = layout.intercept ? &x[(k + 1) * layout.width() - 1] : nullptr,
                     .offset = data_.offset ? data_.offset + at : nullptr,
                     .y = data_.y + at,
                     .weight = &weight[begin],
                     .scale = layout.scale ? x.back() : 1,
                     .slope = &slope[at],
                     .curvature = curved ? &curvature[at] : nullptr,
                     .lever = curved && !lever.empty() ? &lever[at] : nullptr,
                     .damping = damping,
                     .stride = n,
                     .intercept_stride = layout.width(),
                     .offset_stride = n});
  });
  sums.value = sums.bulk = sums.curved_size = 0;
  if (layout.scale) sums.gradient.back() = 0;
  for (const LossSums& part : results) {
    sums.value += part.value + part.probe;
    sums.bulk += part.bulk;
    sums.curved_size += part.curved_size;
    if (layout.scale) sums.gradient.back() += part.scale_slope;
  }
  for (Index k = 0; k < layout.outputs && layout.intercept; ++k) {
    const Index j = (k + 1) * layout.width() - 1;
    sums.gradient[j] = total(View(slope).subspan(k * n, n));
    if (curved) sums.diagonal[j] = total(View(curvature).subspan(k * n, n));
  }
  if (layout.scale && curved) {
    const Matrix levers{.rows = n, .cols = 1, .by_rows = false, .values = lever.data()};
    const LineSums line = lines_.sums(levers, 0, 0, slope.data(), curvature.data());
    sums.diagonal.back() = line.square;
    sums.coupling.back() = line.coupling;
  }
}

void ColumnPass::accumulate(bool curved) {
  const Matrix& X = data_.X;
  const Index n = X.rows, width = risk_.layout.width(), outputs = risk_.layout.outputs;
  const Index values = X.sparse() ? kValuesPerTask : 8 * kValuesPerTask;
  const Index grain = round_up(1 + X.cols * values / (X.stored() + X.cols + 1), 8);
  const Vector zeros(risk_.centre.empty() && !X.sparse() ? grain : 0);
  parallel_ranges(X.cols, grain, [&](Index begin, Index end) {
    for (Index k = 0; k < outputs; ++k) {
      std::fill_n(&sums.gradient[k * width + begin], end - begin, 0.0);
      for (Index j = begin; j < end && curved; ++j) {
        const LineSums line = lines_.sums(X, j, centre(j), &slope[k * n], &curvature[k * n]);
        sums.gradient[k * width + j] = line.gradient;
        sums.coupling[k * width + j] = line.coupling;
        sums.diagonal[k * width + j] = line.square;
      }
    }
    if (curved) return;
    const double* centres = risk_.centre.empty() ? zeros.data() : &risk_.centre[begin];
    products_for(X).accumulate(X.slice_cols(begin, end), {slope.data(), n, &sums.gradient[begin],
                                                          width, outputs, centres, 512});
  });
}

}  // namespace gdfast
