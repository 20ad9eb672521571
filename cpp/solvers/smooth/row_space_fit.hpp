// Fits a risk with more features than rows through the equivalent one with a feature for each row.
#pragma once

#include "solvers/smooth/solve.hpp"

namespace gdfast {

// As fit_smooth. The risk's last pass is at the point, and `floor` is what restoring it cost.
SmoothFit fit_in_row_space(Risk& risk, View x0, double tol, bool to_rounding);

}  // namespace gdfast
