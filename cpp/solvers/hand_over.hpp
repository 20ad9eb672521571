// Joins the runs of two solvers into one.
#pragma once

#include "solvers/run.hpp"

namespace gdfast {

using Solve = std::function<Outcome(Vector x0, const Settings&)>;

// Runs `next` from where `first` ended, within what that has left of the limits.
Outcome hand_over(Outcome first, Settings settings, const Solve& next);

}  // namespace gdfast
