// Finds a step along a descent direction that meets the strong Wolfe conditions.
#pragma once

#include <functional>

#include "objectives/objective.hpp"

namespace gdfast {

struct LineSearch {
  double first_step = 1;
  double max_step = kInfinity;
  // A step is accepted when the slope has fallen to this share of its size at the start.
  double flatness = 0.9;
  // Values closer than this cannot be told apart, and the slope decides alone.
  double noise = 0;
  // Enough to change the step by any factor that a double can hold.
  int max_trials = 60;
};

// `evaluate` fills a point's value and gradient from its x. A value that is not finite shortens the
// step. Returns the step, with `to` as the last point evaluated, or 0 if no step lowers the value.
double search_line(const std::function<void(Point&)>& evaluate, const Point& from, View direction,
                   const LineSearch& options, Point& to);

}  // namespace gdfast
