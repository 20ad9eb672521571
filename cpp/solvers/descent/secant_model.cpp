#include "solvers/descent/secant_model.hpp"

#include "kernels/vectors.hpp"

namespace gdfast {

void SecantModel::restart(Vector diagonal) {
  memory_.clear();
  given_ = learnt_ = diagonal_ = std::move(diagonal);
  advantage_ = 0;
}

void SecantModel::learn(const Point& from, const Point& to) {
  if (memory_.add(from, to)) rescale();
}

void SecantModel::adopt(const std::vector<SecantMemory::Pair>& pairs) {
  for (const SecantMemory::Pair& pair : pairs) memory_.add(pair);
}

// Scales a diagonal D so that y'Dy = s'y for the newest pair, and leaves inv(D) s in the scratch
// vector. Returns s' inv(D) s / s'y, which is 1 if D maps y to s and otherwise larger.
double SecantModel::fit(Vector& diagonal) {
  const auto& [s, y, sy] = memory_.pairs().back();
  const Index n = std::ssize(s);
  scratch_.resize(n);
  for (Index j = 0; j < n; ++j) scratch_[j] = diagonal[j] * y[j];
  for (const Index j : held_) scratch_[j] = 0;
  const double factor = sy / dot(scratch_, y);
  if (!(factor > 0 && std::isfinite(factor))) return kNaN;
  for (Index j = 0; j < n; ++j) {
    diagonal[j] *= factor;
    scratch_[j] = s[j] / diagonal[j];
  }
  return dot(scratch_, s) / sy;
}

// The learnt diagonal is that of its own BFGS update (Gilbert and Lemarechal, 1989, formula 4.9).
void SecantModel::rescale() {
  const double given_misfit = fit(given_), learnt_misfit = fit(learnt_);
  if (!std::isfinite(given_misfit + learnt_misfit)) return;
  const auto& [s, y, sy] = memory_.pairs().back();
  const double per_bend = 1 / sy, per_length = per_bend / learnt_misfit;
  for (Index j = 0; j < std::ssize(s); ++j) {
    const double gain = learnt_[j] * y[j] * per_bend * y[j], loss = scratch_[j] * s[j] * per_length;
    scratch_[j] = learnt_[j] / std::max(1 + gain - loss, 1e-3);
  }
  for (const Index j : held_) scratch_[j] = learnt_[j];
  std::swap(learnt_, scratch_);
  // Used always, the learnt one costs 30% more steps on well-scaled Rosenbrock functions; never
  // used, badly scaled ones take 20 times as many or more.
  advantage_ += 0.1 * (std::log(given_misfit / learnt_misfit) - advantage_);
  diagonal_ = advantage_ > 1 ? learnt_ : given_;
}

double SecantModel::direct(const Point& point, Vector& direction) {
  const Index n = std::ssize(point.x);
  direction.resize(n);
  for (Index j = 0; j < n; ++j) direction[j] = -point.gradient[j];
  // A variable that its own scaled gradient takes to a bound goes there, apart from the others
  // (Bertsekas, 1982).
  held_.clear();
  for (Index j = 0; j < std::ssize(proximal_.lower); ++j) {
    const double x = point.x[j] + diagonal_[j] * direction[j];
    if ((direction[j] <= 0 && x <= proximal_.lower[j]) ||
        (direction[j] >= 0 && x >= proximal_.upper[j])) {
      held_.push_back(j);
      direction[j] = 0;
    }
  }
  memory_.apply(direction, [this](Span v) {
    for (Index j = 0; j < std::ssize(v); ++j) v[j] *= diagonal_[j];
    for (const Index j : held_) v[j] = 0;
  });
  for (const Index j : held_) {
    direction[j] = proximal_.project(j, point.x[j] - diagonal_[j] * point.gradient[j]) - point.x[j];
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
