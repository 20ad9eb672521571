// A small generator whose output is the same on every platform.
#pragma once

#include <cstdint>
#include <utility>

#include "types.hpp"

namespace gdfast {

// SplitMix64 (Steele, Lea and Flood, 2014). Its whole state is one number, which is also the seed.
struct Random {
  std::uint64_t state = 0;

  GDFAST_INLINE std::uint64_t next() {
    std::uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  // Uniform on [0, 1).
  GDFAST_INLINE double uniform() {
    return static_cast<double>(static_cast<std::int64_t>(next() >> 11)) * 0x1p-53;
  }

  // Uniform on 0, ..., n - 1.
  GDFAST_INLINE Index below(Index n) {
    return static_cast<Index>(uniform() * static_cast<double>(n));
  }

  template <class T>
  void shuffle(std::span<T> items) {
    for (Index i = std::ssize(items); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }
};

}  // namespace gdfast
