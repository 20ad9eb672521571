// Arithmetic on the solvers' vectors.
#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/dispatch.hpp"
#include "types.hpp"

namespace gdfast {

struct VectorKernels {
  double (*dot)(const double* a, const double* b, Index n);
  void (*add_scaled)(double* y, double factor, const double* x, Index n);
};

// Shorter vectors are not worth a call.
inline constexpr Index kShortVector = 8;

inline double dot(View a, View b) {
  const Index n = std::ssize(a);
  if (n > kShortVector) return kernels<VectorKernels>().dot(a.data(), b.data(), n);
  double sum = 0;
  for (Index i = 0; i < n; ++i) sum += a[i] * b[i];
  return sum;
}

// y += factor x.
inline void add_scaled(Span y, double factor, View x) {
  const Index n = std::ssize(y);
  if (n > kShortVector) return kernels<VectorKernels>().add_scaled(y.data(), factor, x.data(), n);
  for (Index i = 0; i < n; ++i) y[i] += factor * x[i];
}

inline void scale(Span x, double factor) {
  for (double& value : x) value *= factor;
}

inline void multiply_entries(Span x, View factors) {
  for (Index j = 0; j < std::ssize(x); ++j) x[j] *= factors[j];
}

inline double norm(View x) { return std::sqrt(dot(x, x)); }

inline double max_abs(View x) {
  double largest = 0;
  for (const double value : x) largest = std::max(largest, std::abs(value));
  return largest;
}

inline bool all_finite(View x) {
  return std::all_of(x.begin(), x.end(), [](double value) { return std::isfinite(value); });
}

}  // namespace gdfast
