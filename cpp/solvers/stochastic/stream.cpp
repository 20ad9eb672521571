// Columns are centred and scaled, and the loss is taken to have the curvature slope^2 / (2 loss) of
// its recent means. In those units the step for row t is 1 / sqrt(d (d + t)) in d dimensions: safe
// from the first row on, and with a noise that dies out. A batch never overshoots its own minimum.
#include "solvers/stochastic/stream.hpp"

#include "kernels/vectors.hpp"
#include "solvers/stochastic/batch_metric.hpp"
#include "solvers/stochastic/risk_samples.hpp"

namespace gdfast {
namespace {

// The recent means span this many rows: enough for a curvature within some 20%.
constexpr double kMemory = 256;

// Batches spread the cost of an update, which sweeps over all parameters; a short stream has more
// need of many updates than of speed.
Index batch_size(const RiskSamples& samples, double rows) {
  const Index sparse_batch = samples.risk.layout.features / (samples.row_length + 16);
  return std::max(sparse_batch, static_cast<Index>(std::clamp(rows / 512, 1.0, 32.0)));
}

}  // namespace

StreamState stream_epoch(Risk risk, StreamState state, const ColumnMoments& columns,
                         double mean_weight, Sampling sampling, std::uint64_t seed) {
  RiskSamples samples(risk, true);
  const Layout& layout = risk.layout;
  const Index size = layout.size();
  const bool centred = layout.intercept && !samples.data.X.sparse();
  risk.centre = centred ? columns.mean : Vector{};
  Vector& x = state.x;
  risk.from_user(x);

  BatchMetric metric(layout, risk.l2, risk.proximal);
  Vector gradient(size), move(size), diagonal(size), coupling(size);
  double adapted_to = 0;
  const auto adapt = [&](double curvature) {
    if (curvature < 1.5 * adapted_to && 1.5 * curvature > adapted_to) return;
    adapted_to = diagonal.back() = curvature;
    for (Index j = 0; j < layout.features; ++j) {
      const double mean = centred ? 0 : columns.mean[j];
      diagonal[j] = curvature * (columns.square[j] + mean * mean);
      coupling[j] = curvature * mean;
    }
    metric.set_diagonal(diagonal, coupling);
  };

  const auto learn = [&](const Draws& batch) {
    const auto count = static_cast<double>(batch.count);
    for (Index j = 0; j < size; ++j) gradient[j] = 2 * risk.l2[j] * x[j];
    const RiskSamples::Survey survey = samples.survey(x, batch, gradient);
    state.rows += count;
    if (survey.value > 0) {
      const double share = count / (count + kMemory);
      state.loss += share * (survey.value - state.loss);
      state.squared_slope += share * (survey.squared_slope - state.squared_slope);
    }
    const double curvature = mean_weight * state.squared_slope / (2 * state.loss);
    if (!(curvature > 0)) return;
    adapt(curvature);
    const double dimension = std::max(metric.dimension(), 1.0);
    const double step = std::min(1.0, count / std::sqrt(dimension * (dimension + state.rows - 1)));
    const double modelled = metric.propose(x, gradient, step, move);
    const double actual = samples.curvature_along(batch, move);
    if (actual > modelled && modelled > 0) {
      metric.propose(x, gradient, step * modelled / actual, move);
    }
    add_scaled(x, 1, move);
  };

  const Index rows = batch_size(samples, state.rows + static_cast<double>(samples.count));
  Sampler(samples.count, samples.weight, sampling, seed)
      .epoch({rows, samples.chunk_size}, [&](const Draws& draws) {
        for (Index begin = 0; begin < draws.count; begin += rows) learn(draws.part(begin, rows));
      });
  risk.to_user(x);
  return state;
}

}  // namespace gdfast
