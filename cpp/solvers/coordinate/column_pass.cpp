#include "solvers/coordinate/column_pass.hpp"

#include <numeric>

#include "kernels/row_losses.hpp"
#include "kernels/vectors.hpp"

namespace gdfast {
namespace {

constexpr Index kRowsPerTask = 4096, kValuesPerTask = 1 << 15;

double total(View values) { return std::reduce(values.begin(), values.end()); }

}  // namespace

ColumnPass::ColumnPass(Risk& owner, Columns chosen)
    : risk(owner), columns(std::move(chosen)), data_(*risk.dataset()), cuts_{0} {
  const Index n = data_.X.rows, count = std::ssize(columns.lines);
  weight = data_.weight ? Vector(data_.weight, data_.weight + n) : Vector(n, 1.0);
  scale(weight, 1 / total(weight));
  slope.resize(risk.layout.outputs * n);
  const Index grain = columns.X.sparse() ? kValuesPerTask : 4 * kValuesPerTask;
  for (Index j = 0, cut_at = 0; j < count; ++j) {
    stored += columns.length(j) + 1;
    if (stored < cut_at + grain && j + 1 < count) continue;
    cuts_.push_back(j + 1);
    cut_at = stored;
  }
}

void ColumnPass::run(View x, bool curved, double damping) {
  ++risk.value_count;
  ++risk.gradient_count;
  sums.gradient.resize(x.size());
  if (curved) {
    curvature.resize(slope.size());
    lever.resize(risk.loss.traits.softmax || risk.layout.scale ? slope.size() : 0);
    sums.diagonal.resize(x.size());
  }
  predict(x);
  apply_loss(x, curved, damping);
  const Matrix& X = columns.X;
  for_each_column([&](Index j) {
    for (Index k = 0, p = j; k < risk.layout.outputs; ++k, p += risk.layout.width()) {
      const double* slopes = &slope[k * X.rows];
      if (!curved) {
        sums.gradient[p] = lines_.dot(X, columns.lines[j], centre(j), slopes);
        continue;
      }
      const LineSums line =
          lines_.sums(X, columns.lines[j], centre(j), slopes, &curvature[k * X.rows]);
      sums.gradient[p] = line.linear;
      sums.diagonal[p] = line.square;
    }
  });
}

// The columns are dealt to lanes, as many as are worth the time of adding them up.
void ColumnPass::predict(View x) {
  const Layout& layout = risk.layout;
  const Index n = data_.X.rows, size = std::ssize(slope);
  const Index worth = std::min(stored / (8 * size), stored / kValuesPerTask);
  const Index lanes = worth >= 32 ? 8 : worth >= 2 ? 2 : 1;
  dots_.resize(lanes * size);
  parallel_ranges(
      lanes * layout.outputs, 1 + kValuesPerTask / (stored + 1), [&](Index begin, Index end) {
        for (Index task = begin; task < end; ++task) {
          const Index lane = task / layout.outputs, k = task % layout.outputs;
          std::fill_n(&dots_[task * n], n, 0.0);
          for (Index j = lane; j < layout.features; j += lanes) {
            const double w = x[k * layout.width() + j];
            if (w != 0)
              lines_.add(columns.X, columns.lines[j], centre(j), w, nullptr, &dots_[task * n]);
          }
        }
      });
  for (Index lane = 1; lane < lanes; ++lane) {
    add_scaled(Span(dots_).first(size), 1, View(dots_).subspan(lane * size));
  }
}

void ColumnPass::apply_loss(View x, bool curved, double damping) {
  const Layout& layout = risk.layout;
  const Index n = data_.X.rows, parts = ceil_div(n, kRowsPerTask);
  std::vector<LossSums> results((risk.loss.traits.softmax ? 1 : layout.outputs) * parts);
  parallel_ranges(std::ssize(results), 1, [&](Index task, Index) {
    const Index k = task / parts, begin = task % parts * kRowsPerTask, at = k * n + begin;
    results[task] = kernels<LossKernels>().apply(
        risk.loss, {.rows = std::min(kRowsPerTask, n - begin),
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
  }
}

}  // namespace gdfast
