#include "solvers/stochastic/learner.hpp"

#include "kernels/vectors.hpp"

namespace gdfast {

Learner::Learner(const Risk& risk, Recipe recipe, Iterate start, View mask, Sampling sampling,
                 std::uint64_t seed)
    : risk_(risk),
      samples_(risk_, true),
      sampler_(samples_.count, mask.empty() ? nullptr : mask.data(), sampling, seed) {
  recipe.scikit_rules = true;
  stepper_ = make_stepper(samples_, recipe, std::move(start));
}

double Learner::epoch(const Schedule& schedule) {
  sampler_.epoch({1, samples_.chunk_size, &schedule, stepper_->updates(), samples_.data.y},
                 [&](const Draws& draws) { stepper_->run(draws); });
  Iterate& iterate = stepper_->settle();
  double objective = std::exchange(iterate.objective_sum, 0) / static_cast<double>(sampler_.size());
  if (!std::isfinite(objective) || !all_finite(iterate.x) || !all_finite(iterate.sum)) {
    risk_.rows().check_finite();
    return kNaN;
  }
  for (Index j = 0; j < risk_.layout.features && risk_.proximal.penalised(); ++j) {
    objective += risk_.proximal.l1[j] * std::abs(soft_threshold(iterate.x[j], iterate.threshold));
  }
  return objective;
}

}  // namespace gdfast
