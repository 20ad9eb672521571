// Half the Gamma deviance of the mean e^h, for y > 0.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct Gamma {
  static constexpr const char* name = "gamma";

  explicit Gamma(double) {}

  LossTraits traits() const { return {}; }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V t = log_or_zero(y) - h;
    const auto e = exponential(t);
    return {e.minus_one - t, -e.minus_one, e.value};
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    const V u = 1.0 - slope;
    return at(h, y).curvature - u * (1.0 + log_or_zero(y) - h - log_or_zero(u));
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
