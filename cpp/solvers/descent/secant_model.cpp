#include "solvers/descent/secant_model.hpp"

#include <utility>

#include "kernels/vectors.hpp"
#include "solvers/descent/secant_kernels.hpp"

namespace gdfast {
namespace {

// Limits on the search for the model's minimum within the bounds.
constexpr int kRounds = 3, kMostIterations = 10;
constexpr double kMisfit = 0.01;  // as a share of the decrease

}  // namespace

void SecantModel::restart(Vector diagonal) {
  memory_.clear();
  given_ = learnt_ = std::move(diagonal);
  given_factor_ = 1;
  advantage_ = 0;
}

void SecantModel::widen(View least) {
  Vector diagonal(least.size());
  for (Index j = 0; j < std::ssize(least); ++j)
    diagonal[j] = std::max(factor() * shape()[j], least[j]);
  restart(std::move(diagonal));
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
  for (const Index j : held_) scratch_[j] *= s[j] != 0;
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

void SecantModel::apply(Span v) const {
  const View diagonal = shape();
  const double factor = this->factor();
  memory_.apply(v, [&](Span w) {
    for (Index j = 0; j < std::ssize(w); ++j) w[j] *= factor * diagonal[j];
  });
}

double SecantModel::direct(const Point& point, Vector& direction) {
  const Index n = std::ssize(point.x);
  direction.resize(n);
  for (Index j = 0; j < n; ++j) direction[j] = -point.gradient[j];
  if (!proximal_.bounded()) {
    apply(direction);
    return kInfinity;
  }

  // A variable that its own scaled gradient takes to a bound is held there (Bertsekas, 1982).
  held_.clear();
  moves_.clear();
  for (Index j = 0; j < n; ++j) {
    const double x = point.x[j] + factor() * shape()[j] * direction[j];
    if ((direction[j] <= 0 && x <= proximal_.lower[j]) ||
        (direction[j] >= 0 && x >= proximal_.upper[j])) {
      hold(j, proximal_.project(j, x) - point.x[j]);
      direction[j] = 0;
    }
  }
  force_ = direction;
  apply(direction);
  // This leads down whatever the held variables' coupling with the rest.
  fallback_ = direction;
  for (Index i = 0; i < std::ssize(held_); ++i) fallback_[held_[i]] = moves_[i];

  for (int round = 0; round < kRounds; ++round) {
    meet_moves(direction);
    if (!(dot(point.gradient, direction) + dot(force_, direction) / 2 < 0)) break;
    fallback_ = direction;
    // Variables that the step takes out of bounds are held too, and the others adjust to that.
    const std::size_t before = held_.size();
    for (Index j = 0; j < n; ++j) {
      const double inside = clamp_move(point, j, direction[j]);
      if (inside != direction[j]) hold(j, inside);
    }
    if (held_.size() == before) break;
  }
  std::swap(direction, fallback_);
  return keep_within_bounds(point, direction);
}

void SecantModel::hold(Index j, double move) {
  held_.push_back(j);
  moves_.push_back(move);
}

double SecantModel::clamp_move(const Point& point, Index j, double move) const {
  return std::clamp(move, proximal_.lower[j] - point.x[j], proximal_.upper[j] - point.x[j]);
}

// The direction is inv(H) times the force. Conjugate gradients find the forces on the held
// variables that give each its move, and so the model's minimum over the others. This takes one
// iteration if no remembered step has moved them.
void SecantModel::meet_moves(Vector& direction) {
  const Index count = std::ssize(held_);
  Vector search(count);
  double last_misfit = kInfinity;
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    const auto residual = [&](Index i) { return moves_[i] - direction[held_[i]]; };
    const auto pull = [&](Index i) { return residual(i) / (factor() * shape()[held_[i]]); };
    double misfit = 0;
    for (Index i = 0; i < count; ++i) misfit += residual(i) * pull(i);
    if (!(misfit > kMisfit * dot(force_, direction))) break;
    scratch_.assign(direction.size(), 0);
    const double kept = misfit / std::exchange(last_misfit, misfit);
    for (Index i = 0; i < count; ++i) scratch_[held_[i]] = search[i] = pull(i) + kept * search[i];
    apply(scratch_);
    double bend = 0;
    for (Index i = 0; i < count; ++i) bend += search[i] * scratch_[held_[i]];
    if (!(bend > 0)) break;
    add_scaled(direction, misfit / bend, scratch_);
    for (Index i = 0; i < count; ++i) force_[held_[i]] += misfit / bend * search[i];
  }
  for (Index i = 0; i < count; ++i) direction[held_[i]] = moves_[i];
}

double SecantModel::keep_within_bounds(const Point& point, Vector& direction) {
  const Index n = std::ssize(point.x);
  // Cutting a step at the bounds can turn it uphill, but not if it is short enough.
  scratch_ = direction;
  const double slope = dot(point.gradient, direction);
  for (double share = 1; share > kEpsilon; share /= 4) {
    for (Index j = 0; j < n; ++j) {
      direction[j] = clamp_move(point, j, share * scratch_[j]);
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
