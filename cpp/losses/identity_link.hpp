// A deviance with the mean h in place of e^h. It is infinite unless h > 0.
#pragma once

#include "losses/gamma.hpp"
#include "losses/poisson.hpp"
#include "losses/tweedie.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

template <class LogLinked>
struct IdentityLink {
  LogLinked inner;
  bool convex;

  LossTraits traits() const { return {.convex = convex, .reach = kInfinity}; }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const Terms<V> t = inner.at(log_or_zero(h), y);
    const V inverse = select(h > 0.0, 1.0 / h, V(0.0));
    return {select(h > 0.0, t.value, V(kInfinity)), t.slope * inverse,
            (t.curvature - t.slope) * inverse * inverse};
  }
};

struct IdentityPoisson : IdentityLink<Poisson> {
  static constexpr const char* name = "identity_poisson";
  explicit IdentityPoisson(double power) : IdentityLink{Poisson(power), true} {}
};

struct IdentityGamma : IdentityLink<Gamma> {
  static constexpr const char* name = "identity_gamma";
  explicit IdentityGamma(double power) : IdentityLink{Gamma(power), false} {}
};

struct IdentityTweedie : IdentityLink<Tweedie> {
  static constexpr const char* name = "identity_tweedie";
  explicit IdentityTweedie(double power) : IdentityLink{Tweedie(power), false} {}
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
