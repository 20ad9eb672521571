#include "solvers/smooth/plan.hpp"

#include <stdexcept>

#include "runtime/sentence.hpp"

namespace gdfast {
namespace {

// A larger factorisation would keep Ctrl-C waiting.
constexpr double kLargestOrder = 4096;
// A matrix of this many values is small whatever the size of X.
constexpr double kSmallMatrix = 1 << 22;
// A sample's Hessian is good with this many rows for each feature, and of use with the second.
constexpr double kRowsPerFeature = 12, kLeastRowsPerFeature = 4;
// From these widths, a Gram matrix in single precision saves more than it costs: a check, and for
// least squares two more passes.
constexpr double kSingleWidth = 48, kSingleWidthQuadratic = 320;
// What a round trip to rows elsewhere costs, in passes over them.
constexpr double kRemotePass = 10;

// Cycles on one core, fitted to timings of the kernels with AVX-512. The thread count must play no
// part, or it would change the bits.
struct Costs {
  double row_pass, row_gram;
  bool single;

  explicit Costs(const Risk& risk) {
    const double k = risk.layout.outputs, d = risk.layout.width();
    const double stored = static_cast<double>(risk.rows().stored()) / risk.rows().rows();
    const bool sparse = risk.dataset() ? risk.dataset()->X.sparse() : stored < risk.layout.features;
    row_pass = 10 * k + (sparse ? 4 * stored * (0.5 + 0.5 * k) : d * (0.85 + 0.15 * k));
    single = !sparse && risk.dataset() &&
             d >= (risk.loss.traits.quadratic ? kSingleWidthQuadratic : kSingleWidth);
    row_gram = 10 + (sparse ? stored * (4 + stored) : d * (1 + d / (single ? 56 : 32)));
  }

  static double factorisation(double order) { return order * order * (20 + order / 40); }
};

}  // namespace

Plan make_plan(const Risk& risk, Strategy strategy) {
  const LossTraits& traits = risk.loss.traits;
  const Dataset* data = risk.dataset();
  const Costs costs(risk);
  const double n = risk.rows().rows(), k = risk.layout.outputs, width = risk.layout.width();
  const double pass = (n * costs.row_pass + 8.0 * risk.size()) * (data ? 1 : kRemotePass);
  const double grams = traits.softmax ? k * (k - 1) / 2 : 1;
  const double order = traits.softmax ? (k - 1) * width : width;
  const double room = std::max(kSmallMatrix, 2.0 * risk.rows().stored());
  const auto fits = [&](double size) { return size <= kLargestOrder && size * size <= room; };
  const auto cost = [&](double rows, double count, double size) {
    return (rows * (count * costs.row_gram + (rows < n ? costs.row_pass : 0)) +
            Costs::factorisation(size)) /
           pass;
  };

  Plan plan;
  plan.memory = static_cast<Index>(std::clamp(pass / (8.0 * risk.size()), 6.0, 40.0));
  plan.tiny = data && pass * (1 + cost(n, grams, order)) < 6e5;
  const bool wide = data && risk.layout.features > n && !risk.layout.scale;

  // A sample whose Hessian costs a quarter of a pass, within a tenth or so of the rows.
  const double affordable = 0.25 * pass / (grams * costs.row_gram + costs.row_pass);
  const double sample =
      std::max({std::min(affordable, n / 12), std::min(kRowsPerFeature * order, n / 4), 1024.0});
  const double pooled_sample = std::max(kRowsPerFeature * width, 1024.0);
  const bool samples =
      data && fits(order) && 4 * sample <= n && sample >= kLeastRowsPerFeature * order;
  if (samples) {
    plan.sample_rows = static_cast<Index>(sample);
  } else if (data && traits.softmax && fits(width) && 4 * pooled_sample <= n) {
    plan.sample_rows = static_cast<Index>(pooled_sample);
  }

  std::vector<Stage>& stages = plan.stages;
  stages.push_back({Model::diagonal, 1});
  const bool csc = data && data->X.sparse() && !data->X.by_rows;
  if (strategy == Strategy::conjugate_gradients || csc) {
    plan.sample_rows = 0;
    return plan;
  }
  if (traits.softmax && k > 2 && fits(width) && !wide) {
    stages.push_back(
        {Model::pooled, cost(plan.sample_rows ? plan.sample_rows : n, 1, width), costs.single});
  }
  if (samples) stages.push_back({Model::sampled, cost(sample, grams, order), costs.single});
  if (wide && fits(n) && n * width <= room) {
    const double kernel = n * width * (4 + n / 32) + 2 * Costs::factorisation(n);
    stages.push_back({Model::row_space, kernel / pass});
  } else if (fits(order)) {
    stages.push_back({Model::exact, cost(n, grams, order), costs.single && !plan.tiny});
  } else if (strategy == Strategy::cholesky) {
    throw std::invalid_argument(sentence("a Hessian of order ", static_cast<Index>(order),
                                         " is too large to factorise; use Newton(solver='cg')"));
  }

  // Start at the best stage that costs no more than the passes that it is sure to save.
  const auto pays = [&](const Stage& stage) {
    if (strategy == Strategy::lbfgs) return false;
    if (stage.model == Model::sampled) return stage.cost < 4 || strategy == Strategy::cholesky;
    if (stage.model == Model::pooled) return stage.cost < 8;
    // Least squares needs one Hessian, and an iterative method many passes to reach rounding.
    if (traits.quadratic && stage.cost < (samples && sample >= 50 * order ? 8 : 40)) return true;
    return !samples && (plan.tiny || stage.cost < 8 || strategy == Strategy::cholesky);
  };
  const auto first = std::find_if(stages.rbegin(), stages.rend() - 1, pays);
  stages.erase(stages.begin(), first.base() - 1);
  if (stages.front().model == Model::exact) plan.sample_rows = 0;
  // A fit to fewer rows is too noisy to be a start.
  plan.starts_on_sample = !data || plan.sample_rows >= 8 * order;
  return plan;
}

}  // namespace gdfast
