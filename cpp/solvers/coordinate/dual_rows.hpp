// The work of dual coordinate ascent on a list of rows, on the calling thread.
#pragma once

#include "data/matrix.hpp"
#include "losses/loss.hpp"
#include "solvers/coordinate/line_kernels.hpp"

namespace gdfast {

// The start of a row's record. Four arrays follow, each with an entry for each output: the offset;
// the dual variable, which is a slope of the loss; the prediction at which the loss has that slope;
// and the curvature there (for softmax, the probability).
struct DualRow {
  double y, weight;
  double
      reach;  // how far a unit of slope moves the row's own prediction; negative if not yet known
  double value;  // the loss at the dual's prediction; between audits, right only on average
};

// In doubles.
GDFAST_INLINE constexpr Index dual_row_size(Index outputs) { return 4 + 4 * outputs; }

// A table of coefficients has a line for each feature and then one for the intercept, and an entry
// in it for each output. This is the length of a line.
GDFAST_INLINE constexpr Index dual_line_size(Index outputs) {
  return outputs == 1 ? 1 : round_up(outputs, 4);
}

// The coefficients are -freedom X'(weight slope), where freedom = 1 / (2 l2).
struct DualProblem {
  Matrix X;  // by rows
  Loss loss;
  Index outputs = 1;
  const LineKernels* lines = nullptr;
  double* records = nullptr;
  double freedom = 0;
  const double* freedoms = nullptr;  // if not null, a further factor for each feature
  double intercept_freedom = 0;
  double cap = kInfinity;  // what a row may add to DualSums::bulk
  // For each row, how far its prediction may move before its slope must.
  float* slack = nullptr;
};

// Weighted sums over rows.
struct DualSums {
  double value = 0, bulk = 0;
  double gap = 0;      // of the Fenchel-Young inequality
  double squares = 0;  // audit: of the slopes at the predictions
  double motion = 0;   // ascend: of the squared moves of the predictions, unweighted
};

struct DualKernels {
  // Takes a step for each row in turn, with `stride` times its effect on the table. The sums are
  // those before each step, and estimates. `scratch` has room for four lines, and starts as zeros.
  DualSums (*ascend)(const DualProblem&, const Index* rows, Index count, double stride,
                     double* table, double* scratch);
  // The exact sums for rows [begin, end). Adds the loss's gradient to a table, unless it is null.
  DualSums (*audit)(const DualProblem&, Index begin, Index end, const double* table,
                    double* gradient, double* scratch);
};

}  // namespace gdfast
