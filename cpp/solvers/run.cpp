#include "solvers/run.hpp"

#include "runtime/interrupt.hpp"
#include "runtime/progress.hpp"
#include "runtime/sentence.hpp"

namespace gdfast {

Verdict verdict_on_gap(double gap, double tol, bool certified) {
  const bool converged = gap <= tol;
  std::string message = "The distance from the optimum is unknown.";
  if (std::isfinite(gap)) {
    message =
        sentence("The risk is ", certified ? "proven" : "estimated", " to be within a relative ",
                 gap, " of its minimum, ", converged ? "and" : "but", " tol is ", tol, ".");
  }
  return {converged ? Status::converged : Status::stalled, message, gap, certified};
}

Run::Run(Objective& objective, Settings settings)
    : settings(std::move(settings)), objective_(objective) {}

void Run::record(View x, double value) {
  if (!settings.history) return;
  outcome_.history_x.insert(outcome_.history_x.end(), x.begin(), x.end());
  objective_.to_user(Span(outcome_.history_x).last(x.size()));
  outcome_.history_value.push_back(value + objective_.proximal.value(x));
}

void Run::advance(View x, double value, bool recorded) {
  ++iterations_;
  if (!recorded) record(x, value);
  if (!settings.callback) return;
  Vector shown(x.begin(), x.end());
  objective_.to_user(shown);
  if (settings.callback(shown, value + objective_.proximal.value(x), iterations_)) {
    limit_ = Status::stopped;
  }
}

bool Run::may_continue() {
  if (--until_reading_ == 0) read_clock();
  if (!limit_ && iterations_ >= settings.max_iter) limit_ = Status::max_iter;
  return !limit_;
}

// A reading costs as much as a step on a small problem, so quick iterations get few.
void Run::read_clock() {
  const double elapsed = std::chrono::duration<double>(Clock::now() - started_).count();
  reading_interval_ =
      elapsed - last_reading_ < 2e-5 ? std::min<Index>(2 * reading_interval_, 64) : 1;
  until_reading_ = reading_interval_;
  report_progress(iterations_, elapsed, last_reading_);
  last_reading_ = elapsed;
  poll_interrupt();
  if (!limit_ && elapsed > settings.max_time) limit_ = Status::max_time;
}

Outcome Run::finish(Point point, Verdict verdict) {
  if (limit_ && verdict.status == Status::stalled) {
    verdict.status = *limit_;
    verdict.message =
        (limit_ == Status::stopped
             ? sentence("The callback stopped the run after ", iterations_, " iterations. ")
         : limit_ == Status::max_iter
             ? sentence("Reached max_iter=", settings.max_iter, "; raise it to go on. ")
             : sentence("Reached max_time=", settings.max_time, " s; raise it to go on. ")) +
        verdict.message;
  }
  outcome_.value = point.value + objective_.proximal.value(point.x);
  objective_.to_user(point.x);
  objective_.gradient_to_user(point.gradient);
  outcome_.x = std::move(point.x);
  outcome_.gradient = std::move(point.gradient);
  outcome_.iterations = iterations_;
  outcome_.seconds = std::chrono::duration<double>(Clock::now() - started_).count();
  outcome_.value_count = objective_.value_count;
  outcome_.gradient_count = objective_.gradient_count;
  outcome_.verdict = std::move(verdict);
  return std::move(outcome_);
}

}  // namespace gdfast
