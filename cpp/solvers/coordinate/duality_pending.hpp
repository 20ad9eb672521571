#pragma once
#include "objectives/risk.hpp"
namespace gdfast {
inline double duality_gap(Risk&, View) { return kInfinity; }
}  // namespace gdfast
