#include "solvers/descent/secant_model.hpp"

#include "kernels/vectors.hpp"
#include "solvers/descent/secant_kernels.hpp"

namespace gdfast {

void SecantModel::restart(Vector diagonal) {
  memory_.clear();
  given_ = learnt_ = std::move(diagonal);
  given_factor_ = 1;
  advantage_ = 0;
}

void SecantModel::learn(const Point& from, const Point& to) {
  if (memory_.add(from, to)) rescale();
}

void SecantModel::adopt(const std::vector<SecantMemory::Pair>& pairs) {
  for (const SecantMemory::Pair& pair : pairs) memory_.add(pair);
}

void SecantModel::rescale() {
  const auto& [s, whole_y, sy] = memory_.pairs().back();
  const Index n = std::ssize(s);
  if (!held_.empty()) scratch_ = whole_y;
  for (const Index j : held_) scratch_[j] = 0;
  const double* y = held_.empty() ? whole_y.data() : scratch_.data();
  const SecantKernels& kernel = kernels<SecantKernels>();
  const DiagonalForms given = kernel.forms(given_.data(), s.data(), y, n);
  const DiagonalForms learnt = kernel.forms(learnt_.data(), s.data(), y, n);
  // The product of the forms is (s'y)^2 if a multiple of D maps y to s, and otherwise larger.
  const double advantage =
      std::log(given.of_change / learnt.of_change * (given.of_step / learnt.of_step));
  if (!std::isfinite(advantage)) return;
  kernel.update(learnt_.data(), s.data(), y, n, sy, learnt);
  given_factor_ = sy / given.of_change;
  advantage_ += 0.1 * (advantage - advantage_);
}

double SecantModel::direct(const Point& point, Vector& direction) {
  const Index n = std::ssize(point.x);
  // Used always, the learnt diagonal costs 30% more steps on well-scaled Rosenbrock functions;
  // without it, badly scaled ones take 20 times as many or more.
  const View diagonal = advantage_ > 1 ? learnt_ : given_;
  const double factor = advantage_ > 1 ? 1 : given_factor_;
  const auto scaled_step = [&](Index j) {
    return point.x[j] - factor * diagonal[j] * point.gradient[j];
  };
  direction.resize(n);
  for (Index j = 0; j < n; ++j) direction[j] = -point.gradient[j];
  // A variable that its own scaled gradient takes to a bound goes there, apart from the others
  // (Bertsekas, 1982).
  held_.clear();
  for (Index j = 0; j < std::ssize(proximal_.lower); ++j) {
    const double x = scaled_step(j);
    if ((direction[j] <= 0 && x <= proximal_.lower[j]) ||
        (direction[j] >= 0 && x >= proximal_.upper[j])) {
      held_.push_back(j);
      direction[j] = 0;
    }
  }
  const auto initial = [&](Span v) {
    for (Index j = 0; j < n; ++j) v[j] *= factor * diagonal[j];
    for (const Index j : held_) v[j] = 0;
  };
  memory_.apply(direction, std::ref(initial));
  for (const Index j : held_) {
    direction[j] = proximal_.project(j, scaled_step(j)) - point.x[j];
  }
  return proximal_.bounded() ? keep_within_bounds(point, direction) : kInfinity;
}

double SecantModel::keep_within_bounds(const Point& point, Vector& direction) {
  const Index n = std::ssize(point.x);
  // Cutting a step at the bounds can turn it uphill, but not if it is short enough.
  scratch_ = direction;
  const double slope = dot(point.gradient, direction);
  for (double share = 1; share > kEpsilon; share /= 4) {
    for (Index j = 0; j < n; ++j) {
      direction[j] = std::clamp(share * scratch_[j], proximal_.lower[j] - point.x[j],
                                proximal_.upper[j] - point.x[j]);
    }
    if (dot(point.gradient, direction) <= 0.1 * share * slope) break;
  }
  double longest = kInfinity;
  for (Index j = 0; j < n; ++j) {
    if (direction[j] == 0) continue;
    const double bound = direction[j] > 0 ? proximal_.upper[j] : proximal_.lower[j];
    longest = std::min(longest, (bound - point.x[j]) / direction[j]);
  }
  return longest;
}

}  // namespace gdfast
