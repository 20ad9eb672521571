// max(0, |y - h| - epsilon) and its square.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct EpsilonInsensitive {
  static constexpr const char* name = "epsilon_insensitive";
  double epsilon;

  LossTraits traits() const { return {.smooth = false}; }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V miss = h - y;
    return {at_least(abs(miss) - epsilon, 0),
            select(miss > epsilon, V(1.0), select(miss < -epsilon, V(-1.0), V(0.0))), V(0.0)};
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    return at(h, y).value + epsilon * abs(slope) - slope * (h - y);
  }
};

struct SquaredEpsilonInsensitive {
  static constexpr const char* name = "squared_epsilon_insensitive";
  double epsilon;

  LossTraits traits() const {
    return {.max_curvature = 2, .reach = epsilon > 0 ? epsilon / 2 : kInfinity};
  }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V miss = h - y, excess = miss - clamp(miss, -epsilon, epsilon);
    return {excess * excess, 2.0 * excess, select(abs(miss) >= epsilon, V(2.0), V(0.0))};
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    return at(h, y).value + epsilon * abs(slope) + slope * (0.25 * slope - (h - y));
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
