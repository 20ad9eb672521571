// Columns are centred and scaled, and the loss is taken to have the curvature slope^2 / (2 loss) of
// its recent means. In those units the step for row t is 1 / sqrt(d (d + t)) in d dimensions: safe
// from the first row on, and with a noise that dies out. Where the L2 penalty gives much of the
// curvature, as on text, it decays as 1 / t. A batch never overshoots its own minimum.
#include "solvers/stochastic/stream.hpp"

#include "kernels/vectors.hpp"
#include "solvers/stochastic/batch_metric.hpp"
#include "solvers/stochastic/stepper.hpp"

namespace gdfast {
namespace {

// The recent means span this many rows: enough for a curvature within some 20%.
constexpr double kMemory = 256;

class Stream {
 public:
  Stream(RiskSamples& samples, StreamState& state, const StreamColumns& columns)
      : samples_(samples),
        risk_(samples.risk),
        state_(state),
        columns_(columns),
        metric_(risk_.layout, risk_.l2, risk_.proximal),
        gradient_(risk_.size()),
        move_(risk_.size()) {}

  void learn(const Draws& batch) {
    Vector& x = state_.x;
    const auto count = static_cast<double>(batch.count);
    for (Index j = 0; j < std::ssize(x); ++j) gradient_[j] = 2 * risk_.l2[j] * x[j];
    const RiskSamples::Survey survey = samples_.survey(x, batch, gradient_);
    state_.rows += count;
    const double share = count / (count + kMemory);
    if (survey.value > 0) {
      state_.loss += share * (survey.value - state_.loss);
      state_.squared_slope += share * (survey.squared_slope - state_.squared_slope);
    }
    if (!adapt()) return;
    double step = std::min(1.0, count * row_step());
    if (risk_.loss.traits.smooth) {
      step = propose_within_batch(metric_, samples_, batch, x, gradient_, step, move_);
    } else if (const double fall = metric_.propose(x, gradient_, step, move_);
               fall > 2 * survey.value && survey.value > 0) {
      // With no curvature to go by, the batch's loss bounds how far it can fall.
      metric_.propose(x, gradient_, step *= 2 * survey.value / fall, move_);
    }
    state_.time += step;
    add_scaled(x, 1, move_);
  }

 private:
  // Refits the metric if the curvature has drifted; false while that is unknown.
  bool adapt() {
    const double curvature = columns_.mean_weight * state_.squared_slope / (2 * state_.loss);
    if (!(curvature > 0)) return false;
    if (curvature < 1.5 * adapted_to_ && 1.5 * curvature > adapted_to_) return true;
    adapted_to_ = curvature;
    Vector diagonal(risk_.size(), curvature), coupling(risk_.size());
    for (Index j = 0; j < risk_.layout.features; ++j) {
      const double mean = risk_.centre.empty() ? columns_.mean[j] : 0;
      diagonal[j] = curvature * (columns_.variance[j] + mean * mean);
      coupling[j] = curvature * mean;
    }
    metric_.set_diagonal(diagonal, coupling);
    convexity_ = 1;
    for (Index j = 0; j < risk_.layout.features; ++j) {
      convexity_ = std::min(convexity_, 2 * risk_.l2[j] * metric_.inverse(j));
    }
    return true;
  }

  double row_step() const {
    const double dimension = std::max(metric_.dimension(), 1.0);
    const double time = dimension + std::max(state_.rows - 1, 0.0);
    // The least share of the penalty in a column's curvature is pessimistic; its root did better.
    return 1 / std::max(std::sqrt(dimension * time), std::sqrt(convexity_) * time);
  }

  RiskSamples& samples_;
  const Risk& risk_;
  StreamState& state_;
  const StreamColumns& columns_;
  BatchMetric metric_;
  Vector gradient_, move_;
  double adapted_to_ = 0, convexity_ = 0;
};

// Batches spread the cost of an update, which sweeps over all parameters; a short stream has more
// need of many updates than of speed.
Index batch_size(const RiskSamples& samples, double rows) {
  const Index sparse_batch = samples.risk.layout.features / (samples.row_length + 16);
  return std::max(sparse_batch, static_cast<Index>(std::clamp(rows / 512, 1.0, 32.0)));
}

}  // namespace

StreamState stream_epoch(Risk risk, StreamState state, const StreamColumns& columns,
                         Sampling sampling, std::uint64_t seed) {
  RiskSamples samples(risk, true);
  risk.centre = risk.layout.intercept && !samples.data.X.sparse() ? columns.mean : Vector{};
  risk.from_user(state.x);
  Stream stream(samples, state, columns);

  const Index size = batch_size(samples, state.rows + static_cast<double>(samples.count));
  Sampler sampler(samples.count, samples.weight, sampling, seed);
  sampler.epoch({size, samples.chunk_size}, [&](const Draws& draws) {
    for (Index begin = 0; begin < draws.count; begin += size) stream.learn(draws.part(begin, size));
  });
  risk.to_user(state.x);
  return state;
}

double shrink_absent(Span coef, View moments, double weight, double curvature, double l2, double l1,
                     double time) {
  const Index n = std::ssize(coef);
  double lost = 0;
  for (Index j = 0; j < n; ++j) {
    if (coef[j] == 0) continue;
    const double mean = moments[j], seen = moments[2 * n + j];
    if (seen == weight) continue;
    // The column has been zero since.
    const double square = (moments[n + j] + mean * mean) * seen / weight;
    const double own_time = time / std::max(curvature * square + 2 * l2, kTiny);
    const double shrunk = soft_threshold(coef[j] / (1 + 2 * l2 * own_time), l1 * own_time);
    lost += (coef[j] - shrunk) * mean * seen / weight;
    coef[j] = shrunk;
  }
  return lost;
}

}  // namespace gdfast
