// Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang, 2013), for an L2 penalty.
#pragma once

#include "objectives/risk.hpp"
#include "solvers/run.hpp"

namespace gdfast {

// Up to these widths, methods that factorise a matrix of the features are quicker.
inline constexpr Index kDualSparseWidth = 300, kDualDenseWidth = 1000;

// The rows must be in memory and stored as rows, and every coefficient penalised. Of x0 only the
// intercepts are used. If progress is slow, Newton's or the interior point method takes over.
Outcome dual_ascent(Risk& risk, Vector x0, const Settings& settings, std::uint64_t seed);

}  // namespace gdfast
