#include "solvers/stochastic/stepper.hpp"

#include <optional>

#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"

namespace gdfast {
namespace {

class BatchStepper final : public Stepper {
 public:
  BatchStepper(Samples& samples, Vector l2, Proximal proximal, const Recipe& recipe, Iterate start)
      : Stepper(recipe, std::move(start)),
        samples_(samples),
        l2_(std::move(l2)),
        gradient_(l2_.size()),
        proximal_(std::move(proximal)),
        updater_(recipe.rule, proximal_, iterate_.x) {}

 private:
  void update(const Draws& draws, bool averaged) override {
    Vector& x = iterate_.x;
    const Index size = std::ssize(x), polling_interval = 1 + (1 << 20) / size;
    for (Index b = 0; b * recipe.batch_size < draws.count; ++b) {
      for (Index j = 0; j < size; ++j) gradient_[j] = 2 * l2_[j] * x[j];
      samples_.add_gradient(x, draws.part(b * recipe.batch_size, recipe.batch_size), 1, gradient_);
      updater_.apply(x, gradient_, draws.steps[b]);
      if (averaged) add_scaled(iterate_.sum, 1, x);
      if ((b + 1) % polling_interval == 0) poll_interrupt();
    }
  }

  Samples& samples_;
  Vector l2_, gradient_;
  Proximal proximal_;
  Updater updater_;
};

// The penalties, if every coefficient has the same and every intercept is free.
std::optional<ScalarPenalties> scalar_penalties(const Risk& risk) {
  const Layout& layout = risk.layout;
  const Proximal& proximal = risk.proximal;
  if (layout.scale) return {};
  const auto l1 = [&](Index j) { return proximal.penalised() ? proximal.l1[j] : 0; };
  const ScalarPenalties first{risk.l2[0], l1(0)};
  for (Index start = 0; start < layout.size(); start += layout.width()) {
    const Index end = start + layout.features;
    for (Index j = start; j < end; ++j) {
      if (risk.l2[j] != first.l2 || l1(j) != first.l1) return {};
    }
    if (layout.intercept && proximal.bounded() &&
        (proximal.lower[end] > -kInfinity || proximal.upper[end] < kInfinity)) {
      return {};
    }
  }
  return first;
}

bool allows_zero(const Proximal& proximal) {
  for (Index j = 0; j < std::ssize(proximal.lower); ++j) {
    if (proximal.project(j, 0) != 0) return false;
  }
  return true;
}

}  // namespace

void Stepper::run(const Draws& draws) {
  const Index size = recipe.batch_size, batches = ceil_div(draws.count, size);
  const Index before = recipe.average_from == 0
                           ? batches
                           : std::clamp<Index>(recipe.average_from - 1 - updates(), 0, batches);
  const auto run_batches = [&](Index first, Index count, bool averaged) {
    if (count == 0) return;
    Draws part = draws.part(first * size, count * size);
    part.steps = draws.steps + first;
    update(part, averaged);
  };
  run_batches(0, before, false);
  run_batches(before, batches - before, true);
  iterate_.updates += batches;
  iterate_.averaged += batches - before;
}

std::unique_ptr<Stepper> make_batch_stepper(Samples& samples, Vector l2, Proximal proximal,
                                            const Recipe& recipe, Iterate start) {
  return std::make_unique<BatchStepper>(samples, std::move(l2), std::move(proximal), recipe,
                                        std::move(start));
}

std::unique_ptr<Stepper> make_stepper(RiskSamples& samples, const Recipe& recipe, Iterate start) {
  const Risk& risk = samples.risk;
  const Layout& layout = risk.layout;
  const bool single = recipe.batch_size == 1;
  if (const auto penalties = scalar_penalties(risk); penalties && recipe.rule.plain()) {
    if (!samples.data.X.sparse()) {
      if (single && layout.outputs == 1) {
        return make_dense_stepper(samples, *penalties, recipe, std::move(start));
      }
    } else if ((single || recipe.batch_size * samples.row_length < layout.features) &&
               allows_zero(risk.proximal)) {
      return make_sparse_stepper(samples, *penalties, recipe, std::move(start));
    }
  }
  return make_batch_stepper(samples, risk.l2, samples.proximal(), recipe, std::move(start));
}

}  // namespace gdfast
