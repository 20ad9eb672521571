// Centring for the solvers that may copy X.
#pragma once

#include "objectives/risk.hpp"

namespace gdfast {

// A solver that factorises needs it only where digits would be lost.
enum class Centring { if_useful, if_needed };

// The risk with centred columns. In a sparse matrix only full columns far from zero need it, and if
// there are any the values are copied.
Risk with_centred_columns(Risk risk, Centring wish = Centring::if_useful);

}  // namespace gdfast
