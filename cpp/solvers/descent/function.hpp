// A function that the user supplies, with finite differences if it comes without a gradient.
#pragma once

#include "objectives/objective.hpp"

namespace gdfast {

class Function : public Objective {
 public:
  Function(View x0, bool has_gradient);

  Index size() const final { return std::ssize(typical_); }
  double evaluate(View x, Span gradient) final;

  // The relative rounding of the values: that of a float, if each has fitted one so far and some
  // have needed most of its digits.
  double epsilon() const { return fits_float_ && fills_float_ ? 0x1p-23 : kEpsilon; }

  const bool differenced;
  // Of the error of the differences, and also the number of values that each takes: 1, 2 or 4.
  int order = 2;

 protected:
  // As `evaluate`. It is asked for a gradient only if it has one.
  virtual double call(View x, Span gradient) = 0;

 private:
  double call_and_watch(View x, Span gradient);
  double change(Index j, double& offset, double value);
  double parabola_slope(Index j, double a, double b, double value, double& largest_rise);
  double partial_derivative(Index j, double value);

  Vector typical_;  // the size that a variable is taken to have when it is near zero
  Vector probe_;
  bool fits_float_ = true, fills_float_ = false;
  // Forward differences would break a symmetry, so they wait until a variable has shown a slope.
  std::vector<bool> sloped_;
};

// The relative rounding of any objective's values.
double epsilon_of(const Objective& objective);

}  // namespace gdfast
