// Newton's method with an L1 penalty and bounds: each step minimises a quadratic model plus those.
#pragma once

#include "solvers/coordinate/quadratic_model.hpp"
#include "solvers/run.hpp"

namespace gdfast {

struct NewtonGoal {
  double tol = 0;
  // An exact model goes on past tol, as far as rounding allows.
  bool to_rounding = false;
  // Stop as soon as a step gains little beside the earlier ones.
  bool rough = false;
  // Stop after the step that brings the sweeps to this number.
  double pause_after = kInfinity;
  // An iterative model gives up after this many sweeps, in one step or, if the risk is quadratic,
  // in all. If that is finite, it also gives up on a verdict that it cannot prove.
  double max_sweeps = kInfinity;
};

struct NewtonEnd {
  enum { verdict_reached, roughly_there, needs_gram } reason = verdict_reached;
  Verdict verdict{};
  double sweeps = 0;  // counted as for `max_sweeps`
};

// What one call hands on to the next.
struct NewtonState {
  Point point;
  bool evaluated = false;       // the model is at the point
  double damping = 1e-4;        // see LossBlock
  double decrease = kInfinity;  // that the model last predicted
  int lingering = 0;            // steps taken within tol
};

// `advance` is told of each step.
NewtonEnd proximal_newton(Risk& risk, QuadraticModel& model, NewtonState& state,
                          const NewtonGoal& goal, Run& run,
                          const std::function<void(const Point&)>& advance);

}  // namespace gdfast
