// max(0, 1 - y h) and its square, for y = -1 or 1.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct Hinge {
  static constexpr const char* name = "hinge";

  explicit Hinge(double) {}

  LossTraits traits() const { return {.smooth = false}; }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V shortfall = 1.0 - y * h;
    return {at_least(shortfall, 0), select(shortfall >= 0.0, -y, V(0.0)), V(0.0)};
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    return (at(h, y).slope - slope) * (h - y);
  }
};

struct SquaredHinge {
  static constexpr const char* name = "squared_hinge";

  explicit SquaredHinge(double) {}

  LossTraits traits() const { return {.max_curvature = 2}; }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V shortfall = at_least(1.0 - y * h, 0);
    return {shortfall * shortfall, -2.0 * y * shortfall, select(shortfall > 0.0, V(2.0), V(0.0))};
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    return at(h, y).value + slope * (0.25 * slope - (h - y));
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
