// The squared hinge, continued as a line below a margin of -1 (Zhang, 2004); y is -1 or 1.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct ModifiedHuber {
  static constexpr const char* name = "modified_huber";

  explicit ModifiedHuber(double) {}

  LossTraits traits() const { return {.max_curvature = 2}; }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V shortfall = 1.0 - y * h, pull = clamp(shortfall, 0, 2);
    return {pull * (2.0 * shortfall - pull), -2.0 * y * pull,
            select(pull == shortfall, V(2.0), V(0.0))};
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    return at(h, y).value + slope * (0.25 * slope - (h - y));
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
