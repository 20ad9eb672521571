// Applies a loss to a block of predictions.
#pragma once

#include "losses/loss.hpp"
#include "runtime/dispatch.hpp"

namespace gdfast {

// One output of `rows` rows; for softmax, all `outputs` of them. Null inputs count as absent.
struct LossBlock {
  Index rows = 0, outputs = 1;
  // The prediction is dots + intercept + offset.
  const double* dots = nullptr;
  const double* intercept = nullptr;
  const double* offset = nullptr;
  const double* y = nullptr;
  const double* weight = nullptr;
  double scale = 1;  // if the loss fits one

  // Results for each row, times its weight. Softmax needs `slope`; the others may skip it.
  double* slope = nullptr;
  // If not null, second-order terms are computed, and softmax and a fitted scale fill `lever` with
  // the probabilities and the loss's lever, unweighted.
  double* curvature = nullptr;
  double* lever = nullptr;
  // The curvature is raised to zero, and then this share of the way to slope^2 / (2 loss). That is
  // the curvature of the parabola which touches the loss and has its minimum at zero, and is
  // positive wherever the slope is not zero. A negative damping leaves the curvature as it is.
  double damping = 0;

  // If not null, the slopes are shrunk to a dual point and the value is the Fenchel-Young gap
  // there. The factors are for negative and for positive slopes, or for the rows of each softmax
  // class.
  const double* shrink = nullptr;

  // Softmax: the distances between outputs in dots and the results, in intercept and in offset.
  Index stride = 0, intercept_stride = 0, offset_stride = 0;
};

// Weighted sums over a block.
struct LossSums {
  double value = 0;
  double bulk = 0;   // the value with each row capped, if the loss limits an outlier's pull
  double slope = 0;  // not for softmax
  double scale_slope = 0;
  double curved_size = 0;  // curvature times the squared prediction, where it is at hand
  double probe = 0;        // zero, or NaN if a dot product was not finite
};

struct LossKernels {
  int count;
  Loss (*describe)(int kind, double parameter);
  LossSums (*apply)(const Loss&, const LossBlock&);
};

}  // namespace gdfast
