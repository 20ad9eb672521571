// Minimises a risk whose loss is piecewise linear.
#pragma once

#include "solvers/nonsmooth/kinked_risk.hpp"
#include "solvers/run.hpp"

namespace gdfast {

struct KinkedFit {
  Assessment point;
  Dual dual;  // empty if the fit was stopped before it had one
};

// `proceed` is called before each step, with a function that gives the current point; it returns
// false to stop.
using Proceed = std::function<bool(const std::function<Vector()>&)>;
KinkedFit fit_kinked(const KinkedRisk& risk, double tol, const Proceed& proceed);

Verdict verdict_on(const Assessment& point, const KinkedRisk& risk, double tol);

// The rows must be in memory, and not CSC. The steps do not depend on x0, which is returned if the
// run ends at a worse point.
Outcome interior_point(Risk& risk, Vector x0, const Settings& settings);

}  // namespace gdfast
