#include "solvers/descent/searched_steps.hpp"

namespace gdfast {
namespace {

constexpr double kSufficientDecrease = 1e-4;
constexpr int kMaxTrials = 60;
constexpr Index kPatience = 50;

}  // namespace

SearchedSteps::SearchedSteps(Objective& objective, const Point& start)
    : objective_(objective),
      preconditioner_(objective),
      stagnation_(objective, start.value + objective.proximal.value(start.x), kPatience),
      move_(start.x.size()),
      change_(start.x.size()) {}

bool SearchedSteps::move(const Point& from, Point& to) {
  if (stagnant_) return false;
  if (preconditioner_.refresh(from, moves_)) {
    step_ = 1;
    short_steps_.fill(kInfinity);
  } else if (moves_ == 0) {
    // Nothing is known of the scale of the value, so the first move is set by that of x.
    const double size = max_abs(from.x);
    step_ = 0.25 * (size > 0 ? size : 1) / std::max(max_abs(from.gradient), kTiny);
  }
  if (!search(from, to)) return false;
  choose_next_step(from, to);
  ++moves_;
  stagnant_ = stagnation_.add(to.value + objective_.proximal.value(to.x), to.gradient);
  return true;
}

bool SearchedSteps::search(const Point& from, Point& to) {
  const Proximal& proximal = objective_.proximal;
  const Index n = std::ssize(from.x);
  direction_ = from.gradient;
  preconditioner_.apply(direction_);
  const double penalty = proximal.value(from.x), noise = stagnation_.noise(from.value + penalty);
  double least_share = 0.1;
  bool shortened = false;
  for (int trial = 0; trial < kMaxTrials; ++trial) {
    for (Index j = 0; j < n; ++j) {
      const double x = from.x[j] - step_ * direction_[j];
      to.x[j] = proximal.active() ? proximal.apply(j, x, step_ * preconditioner_.diagonal(j)) : x;
      move_[j] = to.x[j] - from.x[j];
    }
    if (max_abs(move_) == 0) {
      if (shortened || trial >= 4) return false;
      step_ *= 1e3;
      continue;
    }
    double share = least_share;
    if (all_finite(move_)) {
      objective_.update(to);
      const double penalty_change = proximal.value(to.x) - penalty;
      const double slope = dot(from.gradient, move_), predicted = slope + penalty_change;
      const double actual = to.value - from.value + penalty_change;
      const double bend = dot(to.gradient, move_) - slope;
      if (std::isfinite(actual + bend)) {
        // Where the values cannot be told apart, the slopes give the change.
        const bool blurred = std::abs(actual) <= noise &&
                             -predicted <= 100 * stagnation_.rounding(from.value + penalty);
        const double change = blurred ? predicted + bend / 2 : actual;
        if (change <= kSufficientDecrease * predicted + noise * (change < 0)) return true;
        const double lowest = predicted / (predicted - change) / 2;
        if (lowest > least_share) share = std::min(lowest, 0.5);
      }
    }
    step_ *= share;
    shortened = true;
    if (trial > 0) least_share = std::max(least_share / 4, 1e-8);
  }
  return false;
}

// The ABBmin rule of Frassoldati, Zanni and Zanghirati (2008): the long Barzilai-Borwein step when
// the move was nearly an eigenvector, and otherwise the least of the recent short ones.
void SearchedSteps::choose_next_step(const Point& from, const Point& to) {
  const Index n = std::ssize(from.x);
  const bool proximal = objective_.proximal.active();
  double length = proximal ? 0 : -step_ * dot(from.gradient, move_);
  for (Index j = 0; j < n; ++j) {
    const bool held = proximal && move_[j] == 0;
    change_[j] = held ? 0 : to.gradient[j] - from.gradient[j];
    if (proximal && !held) length += move_[j] * move_[j] / preconditioner_.diagonal(j);
  }
  const double bend = dot(move_, change_), size = max_abs(change_);
  if (!(bend > 0)) {
    step_ *= 4;
    return;
  }
  scale(change_, 1 / size);  // its square could overflow
  direction_ = change_;
  preconditioner_.apply(direction_);
  const double long_step = length / bend,
               short_step = bend / size / size / dot(change_, direction_);
  short_steps_[moves_ % std::ssize(short_steps_)] = short_step;
  const double chosen = short_step < 0.8 * long_step
                            ? *std::min_element(short_steps_.begin(), short_steps_.end())
                            : long_step;
  if (chosen > 0) step_ = std::min(chosen, 1e8 * step_);
}

}  // namespace gdfast
