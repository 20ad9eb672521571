// A function that the user supplies, with finite differences if it comes without a gradient.
#pragma once

#include "objectives/objective.hpp"

namespace gdfast {

class Function : public Objective {
 public:
  Function(View x0, bool has_gradient);

  Index size() const final { return std::ssize(typical_); }
  double evaluate(View x, Span gradient) final;

  const bool differenced;
  // Take forward differences, which cost half as much as central ones and keep fewer digits.
  bool rough = false;

 protected:
  // As `evaluate`. It is asked for a gradient only if it has one.
  virtual double call(View x, Span gradient) = 0;

 private:
  double change(Index j, double& offset, double value);
  double partial_derivative(Index j, double value);

  Vector typical_;  // the size that a variable is taken to have when it is near zero
  Vector probe_;
  // Forward differences would break a symmetry, so they wait until a variable has shown a slope.
  std::vector<bool> sloped_;
};

}  // namespace gdfast
