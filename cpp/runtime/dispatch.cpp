#include "runtime/dispatch.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <xsimd/config/xsimd_cpuid.hpp>

namespace gdfast {
namespace {

#if defined(__aarch64__) || defined(_M_ARM64)
constexpr const char* kNames[] = {"neon", "avx2", "avx512"};
#else
constexpr const char* kNames[] = {"baseline", "avx2", "avx512"};
#endif

SimdLevel best_level(SimdLevel cap) {
  [[maybe_unused]] const auto cpu = xsimd::available_architectures();
#ifdef GDFAST_BUILT_avx512
  if (cap >= SimdLevel::avx512 && cpu.avx512dq && cpu.avx512bw) return SimdLevel::avx512;
#endif
#ifdef GDFAST_BUILT_avx2
  if (cap >= SimdLevel::avx2 && cpu.fma3_avx2) return SimdLevel::avx2;
#endif
  static_cast<void>(cap);
  return SimdLevel::GDFAST_LOWEST_LEVEL;
}

SimdLevel level = best_level(SimdLevel::avx512);

}  // namespace

SimdLevel simd_level() { return level; }

const char* simd_name() { return kNames[static_cast<int>(level)]; }

void cap_simd_level(std::string_view name) {
  if (name == "baseline" || name == "neon") {
    level = best_level(SimdLevel::baseline);
  } else if (name == "avx2" || name == "avx512") {
    level = best_level(name == "avx2" ? SimdLevel::avx2 : SimdLevel::avx512);
  } else {
    throw std::invalid_argument("GDFAST_SIMD must be baseline, neon, avx2 or avx512; got '" +
                                std::string(name) + "'");
  }
}

}  // namespace gdfast
