// The vocabulary that all of the core shares.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#ifdef _MSC_VER
#define GDFAST_INLINE __forceinline
#else
#define GDFAST_INLINE inline __attribute__((always_inline))
#endif

namespace gdfast {

using Index = std::ptrdiff_t;
using Vector = std::vector<double>;
using View = std::span<const double>;
using Span = std::span<double>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
inline constexpr double kTiny = std::numeric_limits<double>::min();

GDFAST_INLINE constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
GDFAST_INLINE constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

}  // namespace gdfast
