// Huber's loss, with a given threshold or with its scale as a parameter of the risk.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

// r^2 / 2 for |r| <= delta, then delta (|r| - delta / 2).
struct Huber {
  static constexpr const char* name = "huber";
  double delta;

  LossTraits traits() const { return {.max_curvature = 1, .reach = delta / 2}; }

  // The loss at |r| = 4.5 delta, which is 6 standard deviations for the usual delta.
  double cap() const { return 4 * delta * delta; }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const V miss = h - y, slope = clamp(miss, -delta, delta);
    return {slope * (miss - 0.5 * slope), slope, select(abs(miss) <= delta, V(1.0), V(0.0))};
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    return at(h, y).value + slope * (0.5 * slope - (h - y));
  }
};

// s + 2 s Huber(r / s) with threshold epsilon, which is convex in h and the scale s together (Owen,
// "A robust hybrid of lasso and ridge regression"). Its Hessian is curvature (1, lever)'(1, lever).
struct JointHuber {
  static constexpr const char* name = "joint_huber";
  Huber unit;
  double scale = 1;

  explicit JointHuber(double epsilon) : unit{epsilon} {}

  LossTraits traits() const { return {.fits_scale = true, .reach = unit.traits().reach}; }

  double cap() const { return scale * (1 + 2 * unit.cap()); }

  template <class V>
  GDFAST_INLINE Terms<V> at(V h, V y) const {
    const Terms<V> t = unit.at((h - y) * (1 / scale), V(0.0));
    return {scale + 2 * scale * t.value, 2.0 * t.slope, 2 / scale * t.curvature};
  }

  // The derivative in the scale.
  template <class V>
  GDFAST_INLINE V scale_slope(V slope) const {
    return 1.0 - 0.25 * slope * slope;
  }

  template <class V>
  GDFAST_INLINE V lever(Terms<V> t) const {
    return select(t.curvature > 0.0, -0.5 * t.slope, V(0.0));
  }

  template <class V>
  V fenchel(V h, V y, V slope) const {
    return 2 * scale * unit.fenchel((h - y) * (1 / scale), V(0.0), 0.5 * slope);
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
