// Steps along the gradient whose size a line search finds; for a risk, in its own metric.
#pragma once

#include <array>

#include "solvers/descent/preconditioner.hpp"
#include "solvers/descent/stagnation.hpp"

namespace gdfast {

// Each search backtracks from a Barzilai-Borwein step, so most take one evaluation and none raises
// the value. An L1 penalty and bounds are applied by a proximal step.
class SearchedSteps {
 public:
  SearchedSteps(Objective& objective, const Point& start);

  // False if no more progress can be made.
  bool move(const Point& from, Point& to);

 private:
  bool search(const Point& from, Point& to);
  void choose_next_step(const Point& from, const Point& to);

  Objective& objective_;
  Preconditioner preconditioner_;
  Stagnation stagnation_;
  bool stagnant_ = false;
  Index moves_ = 0;
  double step_ = 1;
  std::array<double, 3> short_steps_{kInfinity, kInfinity, kInfinity};
  Vector direction_, move_, change_;
};

}  // namespace gdfast
