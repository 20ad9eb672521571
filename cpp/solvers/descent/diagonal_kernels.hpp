// The passes that keep up the diagonal of L-BFGS, given a step s and the change y of the gradient.
#pragma once

#include "runtime/dispatch.hpp"
#include "types.hpp"

namespace gdfast {

// y'Dy and s' inv(D) s.
struct DiagonalForms {
  double of_change, of_step;
};

struct DiagonalKernels {
  DiagonalForms (*forms)(const double* diagonal, const double* s, const double* y, Index n);
  // Scales D to y'Dy = s'y, and replaces inv(D) by the diagonal of its BFGS update (Gilbert and
  // Lemarechal, 1989, formula 4.9).
  void (*update)(double* diagonal, const double* s, const double* y, Index n, double sy,
                 DiagonalForms forms);
};

}  // namespace gdfast
