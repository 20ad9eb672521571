#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"
#include "solvers/descent/divergence.hpp"
#include "solvers/descent/local_judge.hpp"
#include "solvers/stochastic/epoch_judge.hpp"
#include "solvers/stochastic/sgd.hpp"

namespace gdfast {
namespace {

// The point that a run reports: the mean of the iterates, once there is one.
Vector reported(const Iterate& iterate, const Proximal& proximal) {
  if (iterate.averaged == 0) return iterate.x;
  Vector mean = iterate.sum;
  scale(mean, 1 / static_cast<double>(iterate.averaged));
  proximal.project(mean);  // against rounding
  return mean;
}

Verdict overflow(Index epoch, bool risk) {
  if (risk) {
    return {Status::diverged,
            sentence("The risk overflowed in epoch ", epoch,
                     ": the step is too large for this data. Use a smaller one, or none.")};
  }
  return {Status::non_finite, sentence("The function or its gradient is not finite after epoch ",
                                       epoch, "; the step may be too large.")};
}

}  // namespace

Outcome literal_sgd(Objective& objective, Samples& samples, Vector x0, const Settings& settings,
                    const SgdOptions& options) {
  auto* const rows = dynamic_cast<RiskSamples*>(&samples);
  const Recipe& recipe = options.recipe;
  const Schedule& schedule = *options.schedule;
  const auto stepper =
      rows ? make_stepper(*rows, recipe, {x0})
           : make_batch_stepper(samples, Vector(x0.size()), objective.proximal, recipe, {x0});
  Sampler sampler(samples.count, samples.weight, options.sampling, options.seed);
  EpochJudge judge(objective, options.stop, settings.tol);
  const auto current = [&] { return reported(stepper->settle(), objective.proximal); };
  Run run(objective, settings);

  const auto record_each = [&](const Draws& draws) {
    for (Index b = 0; b * recipe.batch_size < draws.count; ++b) {
      Draws batch = draws.part(b * recipe.batch_size, recipe.batch_size);
      batch.steps = draws.steps + b;
      stepper->run(batch);
      const Vector x = current();
      run.record(x, objective.evaluate(x, {}));
      poll_interrupt();
    }
  };

  // A single epoch that is not observed has no use for a pass at the start, unless it fails.
  Point point{std::move(x0), {}};
  const auto evaluate_start = [&] {
    if (point.gradient.empty()) objective.update(point);
  };
  if (settings.history || settings.max_iter != 1 || !judge.convex() ||
      options.stop != StopRule::optimal)
    evaluate_start();
  run.record(point.x, point.value);
  if (!point.gradient.empty() && !is_finite(point)) {
    return run.finish(point, non_finite_verdict(point));
  }
  // The test for a local minimum measures the descent from here.
  if (const auto verdict = judge.convex() ? std::nullopt : judge.check(point, nullptr)) {
    return run.finish(point, *verdict);
  }
  const double start = judge.whole(point);
  Divergence divergence(start, schedule.constant());

  while (run.may_continue()) {
    // Recording evaluates the objective, which belongs on the calling thread.
    const Pace pace{recipe.batch_size, options.record_steps ? 1 : samples.chunk_size, &schedule,
                    stepper->updates(), rows ? rows->data.y : nullptr};
    sampler.epoch(pace, [&](const Draws& draws) {
      options.record_steps ? record_each(draws) : stepper->run(draws);
    });
    Point next{current(), {}};
    if (rows || all_finite(next.x)) objective.update(next);
    if (!is_finite(next)) {
      if (rows) rows->risk.rows().check_finite();
      evaluate_start();
      return run.finish(point, divergence.rising() ? divergence.verdict(run.iterations())
                                                   : overflow(run.iterations() + 1, rows));
    }
    std::swap(point, next);
    run.advance(point.x, point.value, options.record_steps);
    if (divergence.add(judge.whole(point)))
      return run.finish(point, divergence.verdict(run.iterations()));
    if (run.iterations() == settings.max_iter && options.stop == StopRule::optimal) continue;
    if (const auto verdict = judge.check(point, &next)) return run.finish(point, *verdict);
  }
  evaluate_start();
  // Noise can raise a risk, but not a hundredfold.
  if (rows && divergence.rising() && judge.whole(point) > 100 * start) {
    return run.finish(point, divergence.verdict(run.iterations()));
  }
  Verdict verdict = judge.conclude(point);

  if (verdict.status == Status::stalled && schedule.constant()) {
    verdict.message += " A constant step leaves noise; try a decaying one, average=True or none.";
  }
  return run.finish(point, verdict);
}

}  // namespace gdfast
