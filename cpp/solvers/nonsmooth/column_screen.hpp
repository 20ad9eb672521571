// Fits a wide risk on few columns: those that an L1 penalty or a bound does not hold at zero, or
// under an L2 penalty alone, one for each row.
#pragma once

#include "solvers/nonsmooth/kinked_fit.hpp"

namespace gdfast {

// Takes all columns if that is quicker.
KinkedFit fit_by_columns(const KinkedRisk& risk, Goal goal, const Proceed& proceed);

}  // namespace gdfast
