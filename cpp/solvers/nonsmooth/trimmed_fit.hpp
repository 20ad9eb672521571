// A linear fit that outliers cannot carry off: least trimmed squares from many starts (Rousseeuw
// and Van Driessen, 2006), and then least squares on the rows that agree with it.
#pragma once

#include "objectives/risk.hpp"

namespace gdfast {

// Returns the parameters and the positive scale of the residuals, or no parameters without more
// distinct rows than both parameters and `least_rows`. The loss and the penalties play no part. The
// rows are in memory, and not CSC.
std::pair<Vector, double> trimmed_fit(const Risk& risk, Index least_rows);

}  // namespace gdfast
