// max(0, -y h), for y = -1 or 1. A prediction of zero counts as a mistake.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct Perceptron {
  static constexpr const char* name = "perceptron";

  explicit Perceptron(double) {}

  LossTraits traits() const { return {.smooth = false}; }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V margin = y * h;
    return {at_least(-margin, 0), select(margin <= 0.0, -y, V(0.0)), V(0.0)};
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
