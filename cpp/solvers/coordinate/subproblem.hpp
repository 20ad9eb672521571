// A risk restricted to some features, with the others at zero.
#pragma once

#include "solvers/coordinate/columns.hpp"
#include "solvers/coordinate/quadratic_model.hpp"

namespace gdfast {

// At this size a solve holds about 300 MB, and a factorisation takes 0.15 s.
inline constexpr double kMaxGram = 3072;

// Whether the Hessian of so many features fits in memory, and factorises within a moment.
bool gram_fits(const Risk& risk, Index features);

// What a Newton step on a Gram matrix costs, in coordinate sweeps over the same `stored` values.
double gram_cost(const Risk& risk, Index features, Index stored);

class Subproblem {
 public:
  // Without a `copier` the features must be all, and the model a Gram matrix.
  Subproblem(const Risk& whole, ColumnCopier* copier, std::vector<Index> features, bool gram);
  Subproblem(const Subproblem&) = delete;

  void copy_penalties(const Risk& whole);
  // The entries of a whole parameter vector that are this problem's; nothing if it is empty.
  Vector restrict(View whole) const;
  void expand(View part, Span whole) const;

  const std::vector<Index> features;  // ascending
  Risk risk;
  std::unique_ptr<QuadraticModel> model;

 private:
  std::vector<Index> places_;  // of each parameter in the whole vector
};

}  // namespace gdfast
