// The metric in which gradient descent measures a risk. For a function it is the identity.
#pragma once

#include "objectives/risk.hpp"

namespace gdfast {

class Preconditioner {
 public:
  explicit Preconditioner(Objective&) {}
  bool refresh(const Point&, Index) { return false; }
  void apply(Span) const {}
  double diagonal(Index) const { return 1; }
};

}  // namespace gdfast
