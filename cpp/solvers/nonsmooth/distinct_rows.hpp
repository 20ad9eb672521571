// The rows that a robust fit works on.
#pragma once

#include "objectives/risk.hpp"

namespace gdfast {

// The same for every layout and type of X, but CSC.
std::uint64_t hash_of_row(const Matrix& X, Index row);

// About `limit` rows at most, from a risk in memory that is not CSC: an even sample, and the rows
// that are unlike any in it. They are sorted by target, with offsets subtracted and equal rows
// merged, so that neither order nor repetition shows. Every row has a positive weight.
Dataset distinct_rows(const Risk& risk, Index limit);

}  // namespace gdfast
