// Half the Tweedie deviance of the mean e^h, for a power other than 1 and 2.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct Tweedie {
  static constexpr const char* name = "tweedie";
  double a, b;  // 2 - power and 1 - power

  explicit Tweedie(double power) : a(2 - power), b(1 - power) {}

  LossTraits traits() const {
    return {.convex = a > 0 && b < 0, .may_lack_minimum = a > 0, .reach = 0.5 / (abs(a) + abs(b))};
  }

  // y^a ((e^(a t) - 1) / a - (e^(b t) - 1) / b) for t = h - log y, or e^(a h) / a - y e^(b h) / b
  // if y <= 0. The normal deviance has y^2 / 2 as well.
  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const auto positive = y > 0.0;
    const V log_y = log_or_zero(y), t = h - log_y, size = exponential(a * log_y).value;
    const auto first = exponential(a * t), second = exponential(b * t);
    const V pull = select(y == 0.0, V(0.0), select(positive, V(1.0), y) * second.value);
    const V value =
        select(positive, size * (first.minus_one * (1 / a) - second.minus_one * (1 / b)),
               first.value * (1 / a) - pull * (1 / b) + (b == 1 ? 0.5 : 0.0) * y * y);
    // Infinity minus infinity, where both exponentials overflow.
    return {select(value == value, value, V(kInfinity)), size * (first.value - pull),
            size * (a * first.value - b * pull)};
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
