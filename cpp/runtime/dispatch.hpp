// Chooses, at run time, among the builds of the kernels for each instruction set.
#pragma once

#include <string_view>

namespace gdfast {

// On Arm the baseline is NEON.
enum class SimdLevel { baseline, avx2, avx512 };

// The best level that was built, that the CPU has and that the cap allows.
SimdLevel simd_level();
const char* simd_name();

// Takes "baseline", "neon", "avx2" or "avx512".
void cap_simd_level(std::string_view name);

// Each kernel file specialises this for its table of function pointers and kCompiledLevel.
template <class Table, SimdLevel>
const Table& kernel_table();

template <class Table>
const Table& kernels() {
#ifdef GDFAST_BUILT_avx512
  if (simd_level() == SimdLevel::avx512) return kernel_table<Table, SimdLevel::avx512>();
#endif
#ifdef GDFAST_BUILT_avx2
  if (simd_level() == SimdLevel::avx2) return kernel_table<Table, SimdLevel::avx2>();
#endif
  return kernel_table<Table, SimdLevel::GDFAST_LOWEST_LEVEL>();
}

}  // namespace gdfast
