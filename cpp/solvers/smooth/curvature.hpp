// Keeps a model of a risk's Hessian up to date, and moves to a better one when that pays.
#pragma once

#include <optional>

#include "solvers/smooth/metric.hpp"
#include "solvers/smooth/plan.hpp"

namespace gdfast {

class Curvature {
 public:
  Curvature(Risk& risk, Plan plan);

  const Plan& plan() const { return plan_; }
  Model model() const { return plan_.stages[stage_].model; }
  double cost() const { return plan_.stages[stage_].cost; }
  const Metric& metric() const { return *metric_; }
  // Whether the model is a Hessian of the loss, and not only a preconditioner.
  bool is_hessian() const { return model() == Model::sampled || model() == Model::exact; }
  // Whether it is the Hessian to double precision.
  bool is_precise() const { return model() == Model::exact && !single_; }
  // The risk over a sample of the rows, if the plan has one.
  Risk* sample();

  // A pass at x for the value and gradient, which gathers the next model too if one is due.
  Request request(View x) const;

  // Builds the model at x if it is due. `fresh_sums` says that the risk's last pass was at x.
  // Returns whether the model has changed.
  bool update(View x, bool fresh_sums);

  // Takes note of a step: its length as a multiple of the one proposed, and its reach in units of
  // the loss's, or infinity if that is unknown.
  void stepped(double length, double reach);

  // Makes the model due.
  void outdate() { stale_ = true; }

  // Moves to a better stage if the decrements so far predict that it reaches `target` sooner.
  void review(double decrement, double target);

  // Makes the next model better in any way that is left; false if there is none.
  bool improve();

  // How many times its true share a row has in the model.
  double overweight() const { return model() == Model::sampled ? weight_ / built_weight_ : 1; }
  // The decrement under the true Hessian is at most this many times that under the model.
  double slack() const;
  // An upper bound on the decrement from the penalty alone, or infinity.
  double penalty_decrement(View gradient) const;
  // The sum of |x_j| sqrt(H_jj): the size that the predictions would have without cancellation.
  double size_of_terms(View x) const;
  // Sums::curved_size, when the model was built.
  double curved_size() const { return curved_size_; }

  // From now on the model is rebuilt without damping, which would hide a gap.
  void drop_damping();

 private:
  bool due() const;
  bool on_sample() const;
  Gram gram() const;
  Request model_request(View x) const;
  void next_stage();

  Risk& risk_;
  Plan plan_;
  std::optional<Risk> sample_;
  Index stage_ = 0;
  std::unique_ptr<Metric> metric_, penalty_;
  bool stale_ = true, single_ = false, needs_double_ = false;
  double damping_, built_damping_ = 0;
  double drift_ = 0;  // the sum of the reaches since the model was built
  double weight_ = 0, built_weight_ = 0, curved_size_ = 0;
  Index age_ = 0, steps_ = 0;
  Vector roots_;       // of the model's diagonal
  Vector decrements_;  // at this stage
};

}  // namespace gdfast
