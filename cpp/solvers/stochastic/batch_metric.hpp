// A model M of the Hessian, in which a step from a batch's gradient has no units.
#pragma once

#include "solvers/stochastic/risk_samples.hpp"

namespace gdfast {

class BatchMetric {
 public:
  // Starts as the identity. Parameters that are not a risk's are the features of one output.
  BatchMetric(Layout layout, Vector l2, Proximal proximal);

  // Centres and scales the features: M is diagonal once the intercepts are eliminated. The
  // arguments are as in Sums.
  void set_diagonal(View diagonal, View coupling);
  // Decorrelates them too, from a Gram matrix for each output.
  void set_blocks(View grams);

  // The p that minimises g'p + p'Mp / (2 step) + proximal(x + p); returns p'Mp / step. With blocks,
  // x + p may miss a zero or a bound by a little until it is `confine`d.
  double propose(View x, View gradient, double step, Span p);
  // Moves x onto the zeros and bounds that the last proposals were heading for.
  void confine(Span x, double step);

  // The trace of inv(M) times the loss's Hessian, which measures the noise of one row's step.
  double dimension() const { return dimension_; }
  // In the diagonal form: one over the curvature of parameter j.
  double inverse(Index j) const { return inverse_[j]; }

 private:
  double propose_diagonal(View x, View gradient, double step, Span p);
  double propose_blocks(View x, View gradient, double step, int sweeps, Span p);

  Layout layout_;
  Vector l2_;
  Proximal proximal_;
  Vector inverse_, mean_;  // of the diagonal form
  Vector blocks_;          // the inverse of each output's block; empty in the diagonal form
  Vector force_;           // the subgradient of the proximal part at the last proposal
  Vector total_;
  double dimension_ = 0;
};

// As `propose`, but shortens a step that would overshoot the minimum of the last surveyed batch.
// Returns the step that it took.
double propose_within_batch(BatchMetric& metric, const RiskSamples& samples, const Draws& batch,
                            View x, View gradient, double step, Span p);

}  // namespace gdfast
