// Tukey's bisquare: c^2 / 6 (1 - (1 - r^2 / c^2)^3) for |r| <= c, then c^2 / 6.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct Tukey {
  static constexpr const char* name = "tukey";
  double c;

  LossTraits traits() const { return {.convex = false, .max_curvature = 1, .reach = c / 8}; }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V miss = clamp(h - y, -c, c), z = miss / c, u = z * z, rest = 1.0 - u;
    return {miss * miss * (0.5 - u * (0.5 - u * (1.0 / 6))), miss * rest * rest,
            rest * (1.0 - 5.0 * u)};
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
