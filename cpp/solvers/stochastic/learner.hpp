// Epochs of scikit-learn's form of SGD, for callers that decide themselves when to stop.
#pragma once

#include "solvers/stochastic/stepper.hpp"

namespace gdfast {

class Learner {
 public:
  // The risk must have one output and scalar penalties. Its weights are taken as they are, and rows
  // are left out where `mask`, unless it is empty, is zero.
  Learner(const Risk& risk, Recipe recipe, Iterate start, View mask, Sampling sampling,
          std::uint64_t seed);

  // Returns NaN if the iterate overflowed; else, if the recipe is tracked, the mean objective of
  // the rows as they were met.
  double epoch(const Schedule& schedule);

  const Iterate& iterate() { return stepper_->settle(); }

 private:
  Risk risk_;
  RiskSamples samples_;
  Sampler sampler_;
  std::unique_ptr<Stepper> stepper_;
};

}  // namespace gdfast
