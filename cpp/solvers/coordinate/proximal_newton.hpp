// Newton's method with an L1 penalty and bounds: each step minimises a quadratic model plus those.
#pragma once

#include "solvers/coordinate/quadratic_model.hpp"
#include "solvers/run.hpp"

namespace gdfast {

struct NewtonGoal {
  double tol = 0;
  // Stop as soon as a step gains little beside the earlier ones.
  bool rough = false;
  // An iterative model gives up after this many sweeps, in one step or, if the risk is quadratic,
  // in all. If that is finite, it also gives up on a verdict that it cannot prove.
  double max_sweeps = kInfinity;
};

struct NewtonEnd {
  enum { verdict_reached, roughly_there, needs_gram } reason = verdict_reached;
  Verdict verdict{};
  double sweeps = 0;  // counted as for `max_sweeps`
};

// Moves `point` from its x. `damping` is as in LossBlock, and is adapted on the way. `advance` is
// told of each step.
NewtonEnd proximal_newton(Risk& risk, QuadraticModel& model, Point& point, double& damping,
                          const NewtonGoal& goal, Run& run,
                          const std::function<void(const Point&)>& advance);

}  // namespace gdfast
