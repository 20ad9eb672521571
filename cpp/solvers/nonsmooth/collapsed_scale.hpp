// Huber's loss with a fitted scale, where so many rows are fitted exactly that the scale goes to
// zero. The loss is then 2 epsilon |r|, whose kinks a smooth solver can only creep along.
#pragma once

#include "objectives/risk.hpp"
#include "solvers/hand_over.hpp"

namespace gdfast {

// Runs `solve`. If that is slow and there are enough features for a collapse, the interior point
// method finds out whether it is one.
Outcome minding_collapse(const Risk& risk, Vector x0, const Settings& settings, const Solve& solve);

}  // namespace gdfast
