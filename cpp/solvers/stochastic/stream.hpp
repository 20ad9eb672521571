// One epoch over the newest rows of a stream, with steps that suit data in any units.
#pragma once

#include "objectives/risk.hpp"
#include "solvers/stochastic/sampler.hpp"

namespace gdfast {

struct StreamState {
  Vector x;
  double rows = 0;  // learnt from so far
  // Recent means of the loss and of its squared slope.
  double loss = 0, squared_slope = 0;
  double time = 0;  // the sum of the steps in the last epoch
};

// Of the whole stream with its newest rows, in the user's coordinates.
struct StreamColumns {
  Vector mean, variance;

  double mean_weight = 1;
};

// The risk has one output, and its weights are taken as they are.
StreamState stream_epoch(Risk risk, StreamState state, const StreamColumns& columns,
                         Sampling sampling, std::uint64_t seed);

// Applies the penalties for that `time` to the columns that an epoch left out. `moments` holds the
// means, the variances and the stream's weights as of when each column was last given; those with
// less than `weight` were left out.
// Returns what the mean prediction has lost, which the intercept should make up for.
double shrink_absent(Span coef, View moments, double weight, double curvature, double l2, double l1,
                     double time);

}  // namespace gdfast
