// Exact weighted quantiles by selection.
#pragma once

#include "types.hpp"

namespace gdfast {

// The median absolute value of a standard normal variable.
inline constexpr double kNormalQuartile = 0.6744897501960817;

// The minimiser of the quantile loss, or the middle of the interval of them. Reorders the values,
// of which there must be some, with their weights, which are positive or absent.
double select_quantile(Span values, Span weights, double level);

inline double quantile_of(Vector values, Vector weights, double level) {
  return select_quantile(values, weights, level);
}

}  // namespace gdfast
