// SIMD types for the files that are built once for each instruction set. Include it nowhere else.
//
// Everything that such a file defines goes in gdfast::GDFAST_LEVEL or an unnamed namespace, and it
// uses no container: the linker would keep one build of a shared inline function for all levels.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

// GCC 12 warns falsely about its own AVX-512 headers.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>

#include "runtime/dispatch.hpp"
#include "types.hpp"

#ifdef _MSC_VER
#define GDFAST_UNROLL
#define GDFAST_INLINE_LAMBDA
#else
#define GDFAST_UNROLL _Pragma("GCC unroll 32")
#define GDFAST_INLINE_LAMBDA __attribute__((always_inline))
#endif

namespace gdfast {
inline namespace GDFAST_LEVEL {

inline constexpr SimdLevel kCompiledLevel = SimdLevel::GDFAST_LEVEL;

using Batch = xsimd::batch<double>;
inline constexpr Index kWidth = Batch::size;
inline constexpr int kRegisters = XSIMD_WITH_AVX512F || XSIMD_WITH_NEON64 ? 32 : 16;

GDFAST_INLINE Index lesser(Index a, Index b) { return a < b ? a : b; }

GDFAST_INLINE void prefetch(const void* address) {
#if defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#elif defined(_M_ARM64)
  __prefetch(address);
#else
  __builtin_prefetch(address, 0, 3);
#endif
}

// An address `bytes` past another, which may lie outside the array.
GDFAST_INLINE const void* beyond(const void* address, Index bytes) {
  return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) + bytes);
}

GDFAST_INLINE void prefetch(const void* address, Index bytes) { prefetch(beyond(address, bytes)); }

// Into the second-level cache, for data that is not needed at once.
GDFAST_INLINE void prefetch_far(const void* address, Index bytes) {
#ifdef _MSC_VER
  prefetch(address, bytes);
#else
  __builtin_prefetch(beyond(address, bytes), 0, 2);
#endif
}

GDFAST_INLINE Batch load(const double* p) { return Batch::load_unaligned(p); }

// Widens to double as it loads.
GDFAST_INLINE Batch load(const float* p) {
#if XSIMD_WITH_AVX512F
  return _mm512_cvtps_pd(_mm256_loadu_ps(p));
#elif XSIMD_WITH_AVX2
  return _mm256_cvtps_pd(_mm_loadu_ps(p));
#else
  return Batch(p[0], p[1]);
#endif
}

GDFAST_INLINE void store(double* p, Batch v) { v.store_unaligned(p); }

// Rounds to float as it stores.
GDFAST_INLINE void store(float* p, Batch v) {
#if XSIMD_WITH_AVX512F
  _mm256_storeu_ps(p, _mm512_cvtpd_ps(v));
#elif XSIMD_WITH_AVX2
  _mm_storeu_ps(p, _mm256_cvtpd_ps(v));
#else
  p[0] = static_cast<float>(v.get(0));
  p[1] = static_cast<float>(v.get(1));
#endif
}

// Reads and writes only the first `count` lanes, 1 <= count <= kWidth; the others load as zero.
// xsimd's masks are fixed at compile time.
class Partial {
 public:
#if XSIMD_WITH_AVX512F
  GDFAST_INLINE explicit Partial(Index count) : mask_(static_cast<__mmask8>((1u << count) - 1)) {}
  GDFAST_INLINE Batch load(const double* p) const { return _mm512_maskz_loadu_pd(mask_, p); }
  GDFAST_INLINE Batch load(const float* p) const {
    return _mm512_cvtps_pd(_mm256_maskz_loadu_ps(mask_, p));
  }
  GDFAST_INLINE void store(double* p, Batch v) const { _mm512_mask_storeu_pd(p, mask_, v); }
  GDFAST_INLINE Batch keep(Batch v) const { return _mm512_maskz_mov_pd(mask_, v); }

 private:
  __mmask8 mask_;
#elif XSIMD_WITH_AVX2
  GDFAST_INLINE explicit Partial(Index count)
      : narrow_(
            _mm_cmpgt_epi32(_mm_set1_epi32(static_cast<int>(count)), _mm_setr_epi32(0, 1, 2, 3))),
        wide_(_mm256_cvtepi32_epi64(narrow_)) {}
  GDFAST_INLINE Batch load(const double* p) const { return _mm256_maskload_pd(p, wide_); }
  GDFAST_INLINE Batch load(const float* p) const {
    return _mm256_cvtps_pd(_mm_maskload_ps(p, narrow_));
  }
  GDFAST_INLINE void store(double* p, Batch v) const { _mm256_maskstore_pd(p, wide_, v); }
  GDFAST_INLINE Batch keep(Batch v) const { return _mm256_and_pd(v, _mm256_castsi256_pd(wide_)); }

 private:
  __m128i narrow_;
  __m256i wide_;
#else
  static_assert(kWidth == 2);
  GDFAST_INLINE explicit Partial(Index count) : both_(count == 2) {}
  template <class T>
  GDFAST_INLINE Batch load(const T* p) const {
    return both_ ? gdfast::load(p) : Batch(p[0], 0.0);
  }
  GDFAST_INLINE void store(double* p, Batch v) const {
    if (both_) {
      v.store_unaligned(p);
    } else {
      p[0] = v.first();
    }
  }
  GDFAST_INLINE Batch keep(Batch v) const { return both_ ? v : Batch(v.first(), 0.0); }

 private:
  bool both_;
#endif
};

// Partial's interface, for all lanes.
struct Whole {
  template <class T>
  GDFAST_INLINE Batch load(const T* p) const {
    return gdfast::load(p);
  }
  GDFAST_INLINE void store(double* p, Batch v) const { v.store_unaligned(p); }
  GDFAST_INLINE Batch keep(Batch v) const { return v; }
};

// Calls body(i, lanes) for i = 0, kWidth, ... below n, where `lanes` is a Whole or a Partial.
template <class Body>
GDFAST_INLINE void for_each_batch(Index n, Body&& body) {
  Index i = 0;
  for (; i + kWidth <= n; i += kWidth) body(i, Whole{});
  if (i < n) body(i, Partial(n - i));
}

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
