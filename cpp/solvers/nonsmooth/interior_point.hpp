// The run of the interior point method, and the verdict on a risk whose loss has a kink.
#pragma once

#include "solvers/nonsmooth/kinked_risk.hpp"
#include "solvers/run.hpp"

namespace gdfast {

Verdict verdict_on(const Assessment& point, const KinkedRisk& risk, double tol);

// The rows must be in memory, and not CSC. The steps do not depend on x0, which is returned if the
// run ends at a worse point.
Outcome interior_point(Risk& risk, Vector x0, const Settings& settings);

}  // namespace gdfast
