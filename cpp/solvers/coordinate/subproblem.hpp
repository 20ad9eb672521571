// A risk restricted to some features, with the others at zero.
#pragma once

#include <optional>

#include "solvers/coordinate/quadratic_model.hpp"
#include "types.hpp"

namespace gdfast {

// At this size a solve holds about 300 MB, and a factorisation takes 0.15 s.
inline constexpr double kMaxGram = 3072;

// Whether the Hessian of so many features fits in memory, and factorises within a moment.
bool gram_fits(const Risk& risk, Index features);

// In coordinate sweeps over the same values.
struct GramCost {
  double first = 0;  // a Newton step
  double again = 0;  // a further one with the same matrix and factor
};

GramCost gram_cost(const Risk& risk, Index features, Index stored);

class Subproblem {
 public:
  // X holds the chosen features, unless the model is to bring its own columns.
  Subproblem(const Risk& whole, std::vector<Index> features, const std::optional<Matrix>& X);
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
