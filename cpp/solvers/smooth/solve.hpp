// Newton's method and L-BFGS for a smooth risk, with no L1 penalty and no bounds.
#pragma once

#include "solvers/run.hpp"
#include "solvers/smooth/plan.hpp"

namespace gdfast {

struct SmoothOptions {
  Strategy strategy = Strategy::automatic;
  Index memory = 0;   // secant pairs; 0 leaves it to the plan
  bool cold = false;  // x0 is a mere default, which a fit to a sample of the rows may replace
};

// Each step is the L-BFGS step from the best model of the Hessian that pays, which is Newton's step
// when that model is the Hessian. x0 and the outcome are in the user's coordinates.
Outcome minimize_smooth(const Risk& risk, Vector x0, const Settings& settings,
                        const SmoothOptions& options = {});

struct SmoothFit {
  Point point;
  Verdict verdict;
  double scale = 0;  // what the verdict's gap is a share of
  double floor = 0;  // a difference of values that rounding alone could explain
};

// The same within another solver: x0 and the point are in the risk's present coordinates.
SmoothFit fit_smooth(Risk& risk, Vector x0, double tol, const SmoothOptions& options = {});

}  // namespace gdfast
