// How a gradient and a step size move the iterate; python/gdfast/_updates.py has the recurrences.
#pragma once

#include <cmath>

#include "objectives/proximal.hpp"

namespace gdfast {

struct UpdateRule {
  enum class Kind { plain, momentum, nesterov, adam };

  Kind kind = Kind::plain;
  double beta = 0, beta2 = 0, epsilon = 0;

  bool plain() const { return kind == Kind::plain; }
};

// A rule with its memory of one run. The proximal step is part of each rule, so that its fixed
// points are the minima of the whole objective and no iterate leaves the bounds.
class Updater {
 public:
  Updater(UpdateRule rule, const Proximal& proximal, View x0) : rule_(rule), proximal_(proximal) {
    if (rule.kind == Kind::adam) {
      mean_.resize(x0.size());
      square_.resize(x0.size());
    } else if (!rule.plain()) {
      previous_.assign(x0.begin(), x0.end());
    }
  }

  void apply(Span x, View gradient, double step) {
    if (!rule_.plain() || proximal_.active()) return apply_any(x, gradient, step);
    for (Index j = 0; j < std::ssize(x); ++j) x[j] -= step * gradient[j];
  }

 private:
  using Kind = UpdateRule::Kind;

  void apply_any(Span x, View gradient, double step) {
    if (rule_.kind == Kind::adam) return apply_adam(x, gradient, step);
    for (Index j = 0; j < std::ssize(x); ++j) {
      double next = x[j] - step * gradient[j];
      if (rule_.kind == Kind::momentum) {
        next += rule_.beta * (x[j] - previous_[j]);
        previous_[j] = x[j];
      }
      x[j] = next = proximal_.apply(j, next, step);
      if (rule_.kind == Kind::nesterov) {
        x[j] = proximal_.project(j, next + rule_.beta * (next - previous_[j]));
        previous_[j] = next;
      }
    }
  }

  void apply_adam(Span x, View gradient, double step) {
    // The total weights of the two running means, 1 - beta^t.
    mean_weight_ += (1 - rule_.beta) * (1 - mean_weight_);
    square_weight_ += (1 - rule_.beta2) * (1 - square_weight_);
    for (Index j = 0; j < std::ssize(x); ++j) {
      mean_[j] += (1 - rule_.beta) * (gradient[j] - mean_[j]);
      square_[j] += (1 - rule_.beta2) * (gradient[j] * gradient[j] - square_[j]);
      const double own_step = step / (std::sqrt(square_[j] / square_weight_) + rule_.epsilon);
      x[j] = proximal_.apply(j, x[j] - own_step * mean_[j] / mean_weight_, own_step);
    }
  }

  UpdateRule rule_;
  const Proximal& proximal_;
  Vector previous_, mean_, square_;
  double mean_weight_ = 0, square_weight_ = 0;
};

}  // namespace gdfast
