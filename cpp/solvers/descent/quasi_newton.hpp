// Limited-memory BFGS within bounds, for a function or a smooth risk with no L1 penalty.
#pragma once

#include "solvers/run.hpp"

namespace gdfast {

Outcome quasi_newton(Objective& objective, Vector x0, Settings settings, Index memory);

}  // namespace gdfast
