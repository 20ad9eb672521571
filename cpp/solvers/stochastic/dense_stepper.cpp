// Holds the iterate in the form that the fused kernel works on.
#include "solvers/stochastic/stepper.hpp"

namespace gdfast {
namespace {

class DenseStepper final : public Stepper {
 public:
  DenseStepper(RiskSamples& samples, ScalarPenalties penalties, const Recipe& recipe, Iterate start)
      : Stepper(recipe, std::move(start)), samples_(samples), features_(samples.data.X.cols) {
    const Risk& risk = samples.risk;
    const Index padded = round_up(features_, 8);
    double* coef = buffer_.reserve(3 * padded);
    std::fill_n(coef, 3 * padded, 0.0);
    sum_ = coef + padded;
    const bool intercept = risk.layout.intercept, bounded = risk.proximal.bounded();
    const bool with_value = recipe.tracked || recipe.aggression != Aggression::none;
    run_ = {.loss = samples.rows.row_loss(risk.loss.kind, with_value),
            .parameter = risk.loss.parameter,
            .weight_factor = samples.weight_factor,
            .l2 = penalties.l2,
            .l1 = penalties.l1,
            .fit_intercept = intercept,
            .scikit_rules = recipe.scikit_rules,
            .tracked = recipe.tracked,
            .aggression = recipe.aggression,
            .lower = bounded ? risk.proximal.lower.data() : nullptr,
            .upper = risk.proximal.upper.data(),
            .hidden = recipe.scikit_rules && penalties.l1 > 0 ? sum_ + padded : coef,
            .coef = coef,
            .sum = nullptr,
            .intercept = intercept ? iterate_.x.back() : 0,
            .intercept_sum = 0,
            .threshold = iterate_.threshold,
            .objective_sum = 0};
    for (Index j = 0; j < features_; ++j) {
      run_.hidden[j] = iterate_.x[j];
      coef[j] = soft_threshold(iterate_.x[j], iterate_.threshold);
    }
  }

  Iterate& settle() override {
    std::copy_n(run_.hidden, features_, iterate_.x.begin());
    iterate_.threshold = run_.hidden == run_.coef ? 0 : run_.threshold;
    iterate_.objective_sum += std::exchange(run_.objective_sum, 0);
    if (run_.fit_intercept) iterate_.x.back() = run_.intercept;
    if (recipe.average_from > 0) {
      for (Index j = 0; j < features_; ++j) iterate_.sum[j] += std::exchange(sum_[j], 0);
      if (run_.fit_intercept) iterate_.sum.back() += std::exchange(run_.intercept_sum, 0);
    }
    return iterate_;
  }

 private:
  void update(const Draws& draws, bool averaged) override {
    run_.sum = averaged ? sum_ : nullptr;
    samples_.rows.run_dense(samples_.data, draws, run_);
  }

  RiskSamples& samples_;
  Index features_;
  Buffer buffer_;
  double* sum_;
  DenseRun run_;
};

}  // namespace

std::unique_ptr<Stepper> make_dense_stepper(RiskSamples& samples, ScalarPenalties penalties,
                                            const Recipe& recipe, Iterate start) {
  return std::make_unique<DenseStepper>(samples, penalties, recipe, std::move(start));
}

}  // namespace gdfast
