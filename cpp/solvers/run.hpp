// What every solver shares: limits, history, the callback and the outcome.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "objectives/objective.hpp"

namespace gdfast {

enum class Status {
  converged,
  max_iter,
  max_time,
  stopped,
  diverged,
  unbounded,
  saddle,
  plateau,
  non_finite,
  stalled
};

// What is known of a point. `stalled` means only that it is not known to be a minimum.
struct Verdict {
  Status status = Status::stalled;
  std::string message{};
  double gap = kNaN;  // the distance from the optimum, as a share of the scale that tol refers to
  bool certified = false;
};

// The verdict on a convex risk whose relative gap is `gap`.
Verdict verdict_on_gap(double gap, double tol, bool certified);

struct Settings {
  double tol = 1e-6;
  Index max_iter = 1000;
  double max_time = kInfinity;
  bool history = false;
  // Gets the user's coordinates, the value and the iteration count; returns true to stop.
  std::function<bool(const Vector&, double, Index)> callback{};
};

// In the user's coordinates, with the whole objective's values.
struct Outcome {
  Vector x, gradient;
  double value = kNaN, seconds = 0;
  Index iterations = 0, value_count = 0, gradient_count = 0;
  Verdict verdict;
  Vector history_x, history_value;
};

// Values passed in are those of the differentiable part; the L1 penalty is added here.
class Run {
 public:
  Run(Objective& objective, Settings settings);

  // Adds to the history, if one is kept. A solver records its starting point itself.
  void record(View x, double value);

  // Counts an iteration that ended at x, records it and calls back.
  void advance(View x, double value, bool recorded = false);

  // Whether the limits and the callback allow another iteration. Also polls for an interrupt.
  bool may_continue();

  // Whether record and advance look at their arguments.
  bool observed() const { return settings.history || settings.callback; }

  Index iterations() const { return iterations_; }

  // A `stalled` verdict becomes the limit that ended the run, if one did.
  Outcome finish(Point point, Verdict verdict);

  const Settings settings;

 private:
  using Clock = std::chrono::steady_clock;

  void read_clock();

  Objective& objective_;
  Outcome outcome_;
  Index iterations_ = 0;
  std::optional<Status> limit_;
  Clock::time_point started_ = Clock::now();
  double last_reading_ = 0;
  Index reading_interval_ = 1, until_reading_ = 1;
};

}  // namespace gdfast
