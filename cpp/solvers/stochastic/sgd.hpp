// Stochastic gradient descent. An iteration is an epoch.
#pragma once

#include <optional>

#include "solvers/descent/gradient_descent.hpp"
#include "solvers/stochastic/stepper.hpp"

namespace gdfast {

struct SgdOptions {
  std::optional<Schedule> schedule;
  Recipe recipe;
  Sampling sampling = Sampling::shuffle;
  std::uint64_t seed = 0;
  StopRule stop = StopRule::optimal;
  bool record_steps = false;  // the history has every update
};

// The objective must be the mean of the samples, plus its penalties. A Risk needs RiskSamples.

// With the schedule's steps, taken literally.
Outcome literal_sgd(Objective& objective, Samples& samples, Vector x0, const Settings& settings,
                    const SgdOptions& options);

// With steps of its own choosing.
Outcome anchored_sgd(Objective& objective, Samples& samples, Vector x0, const Settings& settings,
                     const SgdOptions& options);

}  // namespace gdfast
