#include "solvers/coordinate/subproblem.hpp"

namespace gdfast {
namespace {

Risk restricted(const Risk& whole, std::span<const Index> features,
                const std::optional<Matrix>& X) {
  if (!whole.dataset()) return whole;
  Dataset data = *whole.dataset();
  data.X = X.value_or(data.X);
  Risk risk = whole.over(std::move(data));
  risk.layout.features = std::ssize(features);
  if (!whole.centre.empty()) {
    risk.centre.clear();
    for (const Index j : features) risk.centre.push_back(whole.centre[j]);
  }
  return risk;
}

}  // namespace

bool gram_fits(const Risk& risk, Index features) {
  const auto outputs = static_cast<double>(risk.layout.outputs);
  return features * (risk.loss.traits.softmax ? outputs : std::sqrt(outputs)) <= kMaxGram;
}

// In nanoseconds, as measured on two AVX-512 cores.
GramCost gram_cost(const Risk& risk, Index features, Index stored) {
  if (!gram_fits(risk, features)) return {kInfinity, 0};
  const Matrix& X = risk.dataset()->X;
  const double outputs = static_cast<double>(risk.layout.outputs), values = stored + X.rows;
  const bool softmax = risk.loss.traits.softmax;
  const double size = (features + 1.0) * (softmax ? outputs : 1), blocks = softmax ? 1 : outputs;
  const double pairs = values * values / X.rows * (softmax ? outputs * (outputs - 1) / 2 : 1);
  const double gram = pairs * (X.sparse() ? 0.6 : 0.006);
  const double solve = blocks * size * size * (8 + 0.008 * size);
  const double sweep = values * outputs * (X.sparse() ? 0.8 : 0.12);
  return {(gram + solve) / sweep, blocks * size * size / sweep};
}

Subproblem::Subproblem(const Risk& whole, std::vector<Index> chosen, const std::optional<Matrix>& X)
    : features(std::move(chosen)), risk(restricted(whole, features, X)) {
  const Layout& layout = whole.layout;
  for (Index k = 0; k < layout.outputs; ++k) {
    for (const Index j : features) places_.push_back(k * layout.width() + j);
    if (layout.intercept) places_.push_back(k * layout.width() + layout.features);
  }
  if (layout.scale) places_.push_back(layout.size() - 1);
  risk.value_count = risk.gradient_count = 0;
  copy_penalties(whole);
}

void Subproblem::copy_penalties(const Risk& whole) {
  const Proximal& part = whole.proximal;
  risk.l2 = restrict(whole.l2);
  risk.proximal = {restrict(part.l1), restrict(part.lower), restrict(part.upper)};
}

Vector Subproblem::restrict(View whole) const {
  Vector part(whole.empty() ? 0 : places_.size());
  for (Index p = 0; p < std::ssize(part); ++p) part[p] = whole[places_[p]];
  return part;
}

void Subproblem::expand(View part, Span whole) const {
  for (Index p = 0; p < std::ssize(part); ++p) whole[places_[p]] = part[p];
}

}  // namespace gdfast
