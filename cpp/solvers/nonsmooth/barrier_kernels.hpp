// The arithmetic that an interior point step does for each kink.
//
// A kink's miss is above - below, and its weighted slope lies `rise` over the left one and `room`
// under the right one. All four are positive. On the central path above * room and below * rise
// both equal mu * share.
#pragma once

#include "runtime/dispatch.hpp"
#include "types.hpp"

namespace gdfast {

struct KinkArrays {
  double *above, *below, *rise, *room, *slope;
  double* share;      // zero for a kink without weight, which never moves
  double* stiffness;  // the change of the slope for a unit change of the miss
  double* move;       // of the miss, for the step in the parameters
  double *d_above, *d_below, *d_slope;
};

struct StepSums {
  // The inverses of the longest steps that keep the primal and the dual variables positive.
  double primal_rate = 0, dual_rate = 0;
  // After steps p and d the gap is gap + p primal + d dual + p d mixed.
  double gap = 0, primal = 0, dual = 0, mixed = 0;
};

// Each works on the kinks in [begin, end).
struct BarrierKernels {
  // Takes the step and finds the gap. Leaves the predictor's load in d_slope: for a load f, the
  // change of a slope is stiffness * move + f.
  StepSums (*advance)(const KinkArrays&, Index begin, Index end, double primal, double dual);
  // Completes the predictor, which aims at mu = 0.
  StepSums (*predict)(const KinkArrays&, Index begin, Index end);
  // Leaves the corrector's load in d_slope, with `trust` times the predictor's second-order term.
  void (*aim)(const KinkArrays&, Index begin, Index end, double mu, double trust);
  // Completes the corrector.
  StepSums (*correct)(const KinkArrays&, Index begin, Index end);
};

}  // namespace gdfast
