// What every pointwise loss is written with. V is double or Batch.
//
// A loss is a struct with `name`, a constructor from its parameter, `traits()`, and
//   Terms<V> at(V h, V y)        L and its first two derivatives in the prediction h;
//   V fenchel(V h, V y, V slope) L(h) + L*(slope) - slope h, with L* the conjugate (optional);
//   double cap()                 what a row may add to the outlier-proof risk (optional).
// Every loss is non-negative. Terms that a caller does not use are compiled away.
#pragma once

#include <cmath>

#include "kernels/simd.hpp"
#include "losses/loss.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

template <class V>
struct Terms {
  V value, slope, curvature;
};

using xsimd::abs;
using xsimd::log;
using xsimd::log1p;
using xsimd::select;

template <class V>
GDFAST_INLINE V at_least(V x, double bound) {
  return xsimd::max(x, V(bound));
}

template <class V>
GDFAST_INLINE V clamp(V x, double low, double high) {
  return xsimd::min(at_least(x, low), V(high));
}

// log x, but 0 at x <= 0. xsimd's log is wrong for subnormals.
template <class V>
GDFAST_INLINE V log_or_zero(V x) {
  return log(select(x > 0.0, at_least(x, kTiny), V(1.0)));
}

// e^x, and e^x - 1 without cancellation.
template <class V>
struct Exponential {
  V value, minus_one;
};

GDFAST_INLINE Exponential<double> exponential(double x) { return {std::exp(x), std::expm1(x)}; }

// For x <= 709. Both results come from one range reduction, at under half the cost of xsimd's exp
// and expm1: x = n log 2 + r, and e^r - 1 by Taylor's series, whose next term is below 2^-57.
GDFAST_INLINE Exponential<Batch> bounded_exponential(Batch x) {
  using xsimd::fma;
  x = at_least(x, -709.0);  // here 2^n becomes zero
  // The sum leaves n + 1023 in the low bits, which a shift turns into 2^n.
  constexpr double kShift = 0x1.8p52 + 1023;
  const Batch shifted = fma(x, Batch(0x1.71547652b82fep0), Batch(kShift)), n = shifted - kShift;
  const Batch power =
      xsimd::bitwise_cast<double>(xsimd::bitwise_cast<std::uint64_t>(shifted) << 52);
  const Batch r = fma(n, Batch(-0x1.a39ef35793c76p-33), fma(n, Batch(-0x1.62e42feep-1), x));
  const Batch r2 = r * r, r4 = r2 * r2;
  const auto pair = [&](double factorial, double next) GDFAST_INLINE_LAMBDA {
    return fma(r, Batch(1 / (factorial * next)), Batch(1 / factorial));
  };
  const Batch low = fma(r2, pair(24, 5), pair(2, 3)),
              middle = fma(r2, pair(40320, 9), pair(720, 7));
  const Batch high = fma(r2, pair(479001600, 13), pair(3628800, 11));
  const Batch series = fma(r2, fma(r4, fma(r4, high, middle), low), r);
  return {fma(power, series, power), fma(power, series, power - 1.0)};
}

GDFAST_INLINE Exponential<Batch> exponential(Batch x) {
  const Exponential<Batch> e = bounded_exponential(xsimd::min(x, Batch(709.0)));
  const auto overflows = x > 709.0;
  return {select(overflows, Batch(kInfinity), e.value),
          select(overflows, Batch(kInfinity), e.minus_one)};
}

GDFAST_INLINE Exponential<double> bounded_exponential(double x) { return exponential(x); }

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
