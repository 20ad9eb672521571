// The factorisations that the solvers need, on a LAPACK that the host program supplies.
#pragma once

#include "types.hpp"

namespace gdfast {

// `loader` returns the address of a routine with 32-bit integers, given its name.
void set_lapack_loader(void* (*loader)(const char* name));

// All matrices are n x n and row-major; of a symmetric one only the lower triangle is read.

// A = L L', with L left in the lower triangle. False unless A is positive definite.
bool cholesky(Span matrix, Index n);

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

// x <- inv(L) x and x <- inv(L') x, for the leading x.size() rows of L.
void solve_lower(View factor, Index n, Span x);
void solve_lower_transposed(View factor, Index n, Span x);

// x <- inv(L L') x.
void solve_cholesky(View factor, Index n, Span x);

}  // namespace gdfast
