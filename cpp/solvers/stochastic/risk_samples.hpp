// The rows of a risk, a few at a time.
#pragma once

#include "kernels/row_losses.hpp"
#include "objectives/risk.hpp"
#include "solvers/stochastic/row_kernels.hpp"
#include "solvers/stochastic/samples.hpp"

namespace gdfast {

class RiskSamples final : public Samples {
 public:
  // The rows must be in memory, and not CSC; a matrix in Fortran order is copied. Weights are
  // scaled so that the positive ones have a mean of 1, unless they are `literal`.
  explicit RiskSamples(Risk& risk, bool literal_weights = false);

  void add_gradient(View x, const Draws& batch, double factor, Span gradient) override;

  // What `survey` learns of a batch: means over its rows, with their weights.
  struct Survey {
    double value = 0, squared_slope = 0;
  };
  // As add_gradient with a factor of 1, and keeps the curvatures for `curvature_along`.
  Survey survey(View x, const Draws& batch, Span gradient);
  // p'Hp for the batch of the last survey, with curvatures damped as LossBlock describes.
  double curvature_along(const Draws& batch, View p) const;

  // Replaces `dots`, the products of the batch's rows with each output's coefficients in turn, by
  // the weighted slopes. Intercepts and the scale come from x.
  LossSums to_slopes(View x, const Draws& batch, Span dots, double* curvature = nullptr);

  // The L1 penalty and the bounds, with the floor of a fitted scale among them.
  Proximal proximal() const;

  void fetch(const Draws& draws, Index i) const { rows.fetch(data, draws, i, row_length); }

  Risk& risk;
  Dataset data;
  Index row_length;  // the mean number of values in a row
  double weight_factor = 1;
  const RowKernels& rows = kernels<RowKernels>();

 private:
  Survey accumulate(View x, const Draws& batch, double factor, Span gradient, bool curved);
  double dot(Index row, const double* w) const;
  void add(Index row, double factor, double* w) const;

  RowLossFunction row_slope_;
  Vector zeros_, dots_, gathered_, curvatures_;
};

}  // namespace gdfast
