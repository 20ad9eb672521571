// Minimises a risk whose loss is piecewise linear, on as few of its rows as will do.
#pragma once

#include <functional>

#include "solvers/nonsmooth/kinked_risk.hpp"

namespace gdfast {

struct KinkedFit {
  Assessment point;
  Dual dual;  // empty if the fit was stopped before it had one
};

// Is called before each step, with a function that gives the current point; returns false to stop.
using Proceed = std::function<bool(const std::function<Vector()>&)>;

// A fit tries for the relative gap `aim`, and takes pains only for `tol`.
struct Goal {
  double aim, tol;
  double imbalance = 1;

  bool allows(const Assessment& point, double gap) const {
    return point.relative_gap() <= gap && point.imbalance <= imbalance;
  }
};

KinkedFit fit_by_rows(const KinkedRisk& risk, Goal goal, const Proceed& proceed);

}  // namespace gdfast
