// The two loops over the entries [begin, end) of a sparse line.
#pragma once

#include "types.hpp"

namespace gdfast {

// Calls body(way, p) for each entry, with `way` cycling below 4 so that sums can overlap.
template <class Body>
GDFAST_INLINE void for_each_entry(Index begin, Index end, Body&& body) {
  Index p = begin;
  for (; p + 4 <= end; p += 4) {
    body(0, p);
    body(1, p + 1);
    body(2, p + 2);
    body(3, p + 3);
  }
  for (; p < end; ++p) body(0, p);
}

template <class T, class I>
GDFAST_INLINE double sparse_dot(const T* values, const I* indices, Index begin, Index end,
                                const double* v) {
  double sums[4] = {};
  for_each_entry(begin, end, [&](int way, Index p) { sums[way] += values[p] * v[indices[p]]; });
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

template <class T, class I>
GDFAST_INLINE void sparse_add(const T* values, const I* indices, Index begin, Index end,
                              double factor, double* out) {
  for_each_entry(begin, end, [&](int, Index p) { out[indices[p]] += factor * values[p]; });
}

}  // namespace gdfast
