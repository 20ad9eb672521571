// Gradient descent, with a given step or a line search.
#pragma once

#include "solvers/run.hpp"
#include "solvers/schedule.hpp"
#include "solvers/update_rule.hpp"

namespace gdfast {

enum class StopRule {
  optimal,  // the judge's test
  step,     // |x_t - x_(t-1)| < tol
  value,    // |f(x_t) - f(x_(t-1))| < tol
};

struct Descent {
  std::optional<Schedule> schedule{};  // a line search if absent
  UpdateRule rule{};
  StopRule stop = StopRule::optimal;
  // The objective has only a gradient, so the step rule alone decides, and the outcome is the point
  // from which the small step was taken.
  bool blind = false;
  // A Lipschitz constant of the gradient, if one is known. Only called after a divergence.
  std::function<double()> smoothness{};
};

Outcome gradient_descent(Objective& objective, Vector x0, Settings settings,
                         const Descent& descent);

}  // namespace gdfast
