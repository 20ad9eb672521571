// Decides whether a point is a minimum, for solvers that have no test of their own.
#pragma once

#include <memory>

#include "solvers/run.hpp"

namespace gdfast {

class Risk;

// A judge may evaluate the objective. It keeps what it learns, so one serves a whole run.
class Judge {
 public:
  virtual ~Judge() = default;

  // For every iteration. Returns a verdict if the run should end here. It looks closely only when
  // a cheap test suggests that it should, so that it adds little to the run's cost.
  virtual std::optional<Verdict> check(const Point& point) = 0;

  // For the last point of a run that ended for another reason.
  virtual Verdict conclude(const Point& point) = 0;
};

// The judge that suits the objective: one of those below.
std::unique_ptr<Judge> make_judge(Objective& objective, double tol);

// A function or a risk that is not convex: is this a local minimum?
std::unique_ptr<Judge> make_local_judge(Objective& objective, double tol);
// A convex risk whose loss has a kink.
std::unique_ptr<Judge> make_kink_judge(Risk& risk, double tol);
// A smooth convex risk with an L1 penalty or bounds.
std::unique_ptr<Judge> make_proximal_judge(Risk& risk, double tol);
// Any other risk.
std::unique_ptr<Judge> make_smooth_judge(Risk& risk, double tol);

}  // namespace gdfast
