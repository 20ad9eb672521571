// The step size of update t = 1, 2, ...
#pragma once

#include <cmath>
#include <functional>

#include "types.hpp"

namespace gdfast {

// alpha (tau0 + t)^-kappa, unless there is a function.
struct Schedule {
  double alpha = 0, tau0 = 0, kappa = 0;
  std::function<double(Index)> function{};

  bool constant() const { return kappa == 0 && !function; }

  double operator()(Index t) const {
    if (function) return function(t);
    if (kappa == 0) return alpha;
    const double time = tau0 + static_cast<double>(t);
    // pow takes longer than a whole update on a short row.
    if (kappa == 1) return alpha / time;
    if (kappa == 0.25) return alpha / std::sqrt(std::sqrt(time));
    return alpha * std::pow(time, -kappa);
  }
};

}  // namespace gdfast
