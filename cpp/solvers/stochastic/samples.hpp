// The terms of an objective that is a mean, as stochastic methods see them.
#pragma once

#include "solvers/stochastic/sampler.hpp"

namespace gdfast {

class Samples {
 public:
  virtual ~Samples() = default;

  // gradient += factor times the mean gradient at x of the drawn terms, without any penalty.
  virtual void add_gradient(View x, const Draws& batch, double factor, Span gradient) = 0;

  Index count = 0;
  const double* weight = nullptr;  // null for all ones
  // How many draws can be consumed between polls for an interrupt.
  Index chunk_size = 1;
};

}  // namespace gdfast
