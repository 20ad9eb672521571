// Makes the updates of SGD with given steps. Each kind of stepper yields the same iterates.
#pragma once

#include <memory>

#include "solvers/stochastic/risk_samples.hpp"
#include "solvers/update_rule.hpp"

namespace gdfast {

struct Recipe {
  Index batch_size = 1;
  UpdateRule rule{};
  Index average_from = 0;  // the first update that is averaged, or 0 for none

  // The rest is for the estimators, which have single rows, one output and scalar penalties.

  // L2 never flips a sign, and the L1 penalty is cumulative (Tsuruoka, Tsujii and Ananiadou, 2009):
  // the gradient steps and the thresholds add up separately, so that noise does not undo a zero.
  bool scikit_rules = false;
  bool tracked = false;  // keep Iterate::objective_sum
  Aggression aggression = Aggression::none;
};

// All that a run needs in order to go on, apart from an update rule's memory.
struct Iterate {
  Vector x;              // the coefficients are these, moved towards zero by `threshold`
  double threshold = 0;  // zero unless the L1 penalty is cumulative
  Vector sum{};          // of the averaged iterates
  Index updates = 0, averaged = 0;
  double objective_sum = 0;  // over updates: the row's unweighted loss plus the L2 penalty
};

inline double soft_threshold(double x, double threshold) {
  return x - std::min(std::max(x, -threshold), threshold);
}

class Stepper {
 public:
  Stepper(Recipe recipe, Iterate start) : recipe(recipe), iterate_(std::move(start)) {
    if (recipe.average_from > 0) iterate_.sum.resize(iterate_.x.size());
  }
  virtual ~Stepper() = default;

  // Makes an update for each batch of the draws, which need steps and, for a risk, targets.
  void run(const Draws& draws);

  // Brings the iterate up to date, which may cost a sweep over the parameters.
  virtual Iterate& settle() { return iterate_; }

  Index updates() const { return iterate_.updates; }

  const Recipe recipe;

 protected:
  virtual void update(const Draws& draws, bool averaged) = 0;

  Iterate iterate_;
};

// The quickest stepper that can follow the recipe.
std::unique_ptr<Stepper> make_stepper(RiskSamples& samples, const Recipe& recipe, Iterate start);

// Serves any samples, at a cost for each update in proportion to the number of parameters. `l2` has
// an entry for each of them.
std::unique_ptr<Stepper> make_batch_stepper(Samples& samples, Vector l2, Proximal proximal,
                                            const Recipe& recipe, Iterate start);

// These two need the plain rule, scalar penalties, free intercepts and no fitted scale.
struct ScalarPenalties {
  double l2 = 0, l1 = 0;
};
// Dense rows, one at a time, with one output.
std::unique_ptr<Stepper> make_dense_stepper(RiskSamples& samples, ScalarPenalties penalties,
                                            const Recipe& recipe, Iterate start);
// Sparse rows at the cost of their non-zeros, with bounds that contain zero.
std::unique_ptr<Stepper> make_sparse_stepper(RiskSamples& samples, ScalarPenalties penalties,
                                             const Recipe& recipe, Iterate start);

}  // namespace gdfast
