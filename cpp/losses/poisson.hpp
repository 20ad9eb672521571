// Half the Poisson deviance of the mean e^h, for y >= 0.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct Poisson {
  static constexpr const char* name = "poisson";

  explicit Poisson(double) {}

  LossTraits traits() const { return {.may_lack_minimum = true}; }

  // y (e^t - 1 - t) for t = h - log y keeps its digits when the counts are large.
  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const auto positive = y > 0.0;
    const V t = h - log_or_zero(y);
    const auto e = exponential(t);
    return {select(positive, y * (e.minus_one - t), e.value),
            select(positive, y * e.minus_one, e.value), select(positive, y * e.value, e.value)};
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    return at(h, at_least(y + slope, 0)).value;
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
