// factor (y - h)^2.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct Squared {
  static constexpr const char* name = "squared";
  double factor;

  LossTraits traits() const {
    return {.quadratic = true, .max_curvature = 2 * factor, .reach = kInfinity};
  }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V miss = h - y, half_slope = factor * miss;
    return {half_slope * miss, half_slope + half_slope, V(2 * factor)};
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    const V excess = slope - at(h, y).slope;
    return excess * excess / (4 * factor);
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
