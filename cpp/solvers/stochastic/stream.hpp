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
};

// The risk has one output, and its weights are taken as they are. `columns` are the moments of the
// whole stream, these rows included, in the user's coordinates; `mean_weight` is theirs too.
StreamState stream_epoch(Risk risk, StreamState state, const ColumnMoments& columns,
                         double mean_weight, Sampling sampling, std::uint64_t seed);

}  // namespace gdfast
