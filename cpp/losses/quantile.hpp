// max(q r, (q - 1) r) and |r|, for r = y - h. The slope at r = 0 is taken as 0.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

// Linear on each side of y.
struct Kinked {
  double left, right;  // the slopes in h

  LossTraits traits() const { return {.smooth = false}; }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V slope = select(h < y, V(left), select(h > y, V(right), V(0.0)));
    return {slope * (h - y), slope, V(0.0)};
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    return (at(h, y).slope - slope) * (h - y);
  }
};

struct Quantile : Kinked {
  static constexpr const char* name = "quantile";
  explicit Quantile(double q) : Kinked{-q, 1 - q} {}
};

struct Absolute : Kinked {
  static constexpr const char* name = "absolute";
  explicit Absolute(double) : Kinked{-1, 1} {}
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
