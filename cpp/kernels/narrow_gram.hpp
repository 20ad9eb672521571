// The Gram matrix of a few dense columns, for dense_gram.cpp.
#pragma once

#include "kernels/products.hpp"
#include "kernels/simd.hpp"

namespace gdfast {
inline namespace GDFAST_LEVEL {

// The sums of this many columns and a column of ones all fit in registers.
inline constexpr Index kNarrowColumns = kRegisters == 32 ? 5 : 3;

// Takes neither an extra column, a centre for the rows, nor gaps between rows.
void accumulate_narrow_gram(const Matrix& X, const GramOperands& o);

}  // namespace GDFAST_LEVEL
}  // namespace gdfast
