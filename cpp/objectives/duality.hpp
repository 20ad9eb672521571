// A proven bound on the distance from the minimum.
#pragma once

#include "objectives/risk.hpp"

namespace gdfast {

// An upper bound on the whole objective at x less its minimum, for a convex loss. The dual point is
// the loss's slopes at x, shrunk towards zero until they balance the intercepts and respect the L1
// penalty. It is useless if a feature has neither a penalty nor bounds. It takes up to three
// passes.
double duality_gap(Risk& risk, View x);

}  // namespace gdfast
