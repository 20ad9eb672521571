// log(1 + exp(-y h)), for y = -1 or 1.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct Logistic {
  static constexpr const char* name = "logistic";

  explicit Logistic(double) {}

  LossTraits traits() const { return {.may_lack_minimum = true, .max_curvature = 0.25}; }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V margin = y * h, e = bounded_exponential(-abs(margin)).value;
    const V larger = 1.0 / (1.0 + e), smaller = e * larger;  // the two probabilities
    return {log1p(e) + at_least(-margin, 0), -y * select(margin < 0.0, larger, smaller),
            larger * smaller};
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    const V p = -y * slope, q = 1.0 - p;
    return at(h, y).value + p * (log_or_zero(p) + y * h) + q * log1p(select(q > 0.0, -p, V(0.0)));
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
