// 1 - exp(-r^2 / sigma^2), for r = y - h.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct Welsch {
  static constexpr const char* name = "welsch";
  double inverse_sigma;

  explicit Welsch(double sigma) : inverse_sigma(1 / sigma) {}

  LossTraits traits() const {
    return {.convex = false,
            .max_curvature = 2 * inverse_sigma * inverse_sigma,
            .reach = 0.25 / inverse_sigma};
  }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V z = (h - y) * inverse_sigma;
    const auto e = bounded_exponential(-(z * z));
    const V weight = 2 * inverse_sigma * e.value;
    return {-e.minus_one, weight * z, inverse_sigma * (weight - 2.0 * (weight * z) * z)};
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
