// The mean loss of a linear model, plus penalties. A constant is a model with no features.
#pragma once

#include "objectives/objective.hpp"
#include "objectives/pass.hpp"

namespace gdfast {

// Of each column, under the row weights.
struct ColumnMoments {
  Vector mean;    // in the risk's coordinates; zero without an intercept
  Vector square;  // the mean squared distance from `mean`
};

// A copy shares the rows, and may be given another loss, penalty or centre.
class Risk final : public Objective {
 public:
  // `l2` has one entry for each parameter.
  Risk(std::shared_ptr<RowSource> rows, Loss loss, Layout layout, Vector l2);

  Index size() const override { return layout.size(); }
  double evaluate(View x, Span gradient) override;
  void to_user(Span x) const override;
  void gradient_to_user(Span gradient) const override;
  void from_user(Span x) const;

  // Whether there are intercepts, and no bound on them.
  bool has_free_intercepts() const;
  // From now on, intercepts refer to centred columns, where the data and the bounds allow it.
  void centre_columns();

  // One pass, as weighted means and without the penalty; valid until the next pass.
  const Sums& sum(Request request);
  const Sums& last_sums() const { return sums_; }
  // The value with the L2 penalty, from the sums at x; fills `gradient` likewise unless it is
  // empty.
  double penalise(const Sums& sums, View x, Span gradient) const;

  double l2_penalty(View x) const;

  ColumnMoments column_moments();

  // Makes a NaN in X give a NaN value and no error: for a sample, whose row numbers would mislead.
  void trust_values() { known_finite_ = true; }

  // The same risk over other rows.
  Risk over(std::shared_ptr<RowSource> rows) const;
  Risk over(Dataset data) const;

  RowSource& rows() const { return *rows_; }
  // Null unless the rows are in memory.
  const Dataset* dataset() const { return rows_->dataset(); }

  Loss loss;
  Layout layout;
  Vector l2;
  Vector centre;  // empty if the columns are taken as they are
  // For features that were computed: how many times larger than usual their rounding errors are.
  Vector roundings;
  double scale_floor = 0;  // the least value of a fitted scale

 private:
  std::shared_ptr<RowSource> rows_;
  Sums sums_;
  bool known_finite_ = false, centred_ = false;
  const Dataset* few_targets_ = nullptr;  // set for a small constant risk
};

}  // namespace gdfast
