// log(sum_k e^(h_k)) - h_y, for a class number y.
#pragma once

#include "losses/terms.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

struct Softmax {
  static constexpr const char* name = "softmax";

  explicit Softmax(double) {}

  LossTraits traits() const {
    return {.may_lack_minimum = true, .softmax = true, .max_curvature = 0.5};
  }

  // Returns the loss. `score(k)` gives h_k; `emit(k, probability, slope, curvature)` receives the
  // terms of each class, where the curvature is the Hessian's diagonal. `keep(k, e)` and `kept(k)`
  // hold one number for each class in between.
  template <class V, class Score, class Keep, class Kept, class Emit>
  GDFAST_INLINE V at(Index classes, V y, Score score, Keep keep, Kept kept, Emit emit) const {
    V top = score(0);
    for (Index k = 1; k < classes; ++k) top = xsimd::max(top, score(k));
    // Summing the other classes apart keeps the digits of a small loss.
    V own_score(0.0), own(0.0), others(0.0);
    for (Index k = 0; k < classes; ++k) {
      const auto is_own = y == static_cast<double>(k);
      const V shifted = score(k) - top, e = bounded_exponential(shifted).value;
      own_score = select(is_own, shifted, own_score);
      own = select(is_own, e, own);
      others += select(is_own, V(0.0), e);
      keep(k, e);
    }
    const V inverse = 1.0 / (own + others), miss = others * inverse;
    for (Index k = 0; k < classes; ++k) {
      const auto is_own = y == static_cast<double>(k);
      const V p = kept(k) * inverse;
      emit(k, p, select(is_own, -miss, p), p * select(is_own, miss, 1.0 - p));
    }
    return log1p(others + (own - 1.0)) - own_score;
  }

  // L + L*(t slope) - t slope . h for a row whose loss is `value`: the divergence of the
  // probabilities from those with the other classes' scaled by t.
  template <class V>
  V fenchel(V value, V t) const {
    const V moved = -t * bounded_exponential(-value).minus_one, own = 1.0 - moved;
    return moved * log_or_zero(t) + own * (log1p(select(own > 0.0, -moved, V(0.0))) + value);
  }
};

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
