// The passes of L-BFGS over its vectors; s is a step, and y the change of the gradient over it.
#pragma once

#include "runtime/dispatch.hpp"
#include "types.hpp"

namespace gdfast {

// y'Dy and s' inv(D) s.
struct DiagonalForms {
  double of_change, of_step;
};

struct SecantKernels {
  // v += factor a, and then returns b'v.
  double (*add_and_dot)(double* v, double factor, const double* a, const double* b, Index n);
  DiagonalForms (*forms)(const double* diagonal, const double* s, const double* y, Index n);
  // Scales D to y'Dy = s'y, and replaces inv(D) by the diagonal of its BFGS update (Gilbert and
  // Lemarechal, 1989, formula 4.9).
  void (*update)(double* diagonal, const double* s, const double* y, Index n, double sy,
                 DiagonalForms forms);
};

}  // namespace gdfast
