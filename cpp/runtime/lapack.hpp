// The factorisations that the solvers need, on a LAPACK that the host program supplies.
#pragma once

#include "types.hpp"

namespace gdfast {

// `loader` returns the address of a routine with 32-bit integers, given its name.
void set_lapack_loader(void* (*loader)(const char* name));

// All matrices are n x n and row-major; of a symmetric one only the lower triangle is read.

// P'AP = L L', stopped at the first pivot under `tolerance`. Returns the rank, the number of valid
// columns of L; order[i] is the row of A in place i.
Index pivoted_cholesky(Span matrix, Index n, double tolerance, std::vector<Index>& order);

// Overwrites the rows of the matrix with its eigenvectors; returns the eigenvalues, ascending.
Vector symmetric_eigen(Span matrix, Index n);

// A = L Q for a rows x cols matrix, with L left in the lower triangle and Q's reflectors beside it.
// Returns their scales.
Vector factorise_lq(Span matrix, Index rows, Index cols);

// x <- Q x, or Q' x if `transposed`, from the results of factorise_lq.
void apply_lq(View matrix, View scales, bool transposed, Span x);

}  // namespace gdfast
