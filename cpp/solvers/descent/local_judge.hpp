// The test for a local minimum: the predicted decrease and the predicted step are both negligible,
// and no direction leads down. docs/functions.md gives the thresholds.
#pragma once

#include <utility>

#include "solvers/descent/survey.hpp"
#include "solvers/judge.hpp"

namespace gdfast {

// How hard a solver has tried, in vain, to lower the value from a point.
enum class Effort { none, line_search, everything };

class LocalJudge final : public Judge {
 public:
  LocalJudge(Objective& objective, double tol);

  std::optional<Verdict> check(const Point& point) override;
  Verdict conclude(const Point& point) override { return conclude(point, Effort::none); }
  Verdict conclude(const Point& point, Effort effort);

  // For a point with no run behind it, which is stationary if the predicted step is below tol.
  Status classify(const Point& point);

  // Takes note of a point on the way, without judging it.
  void note(const Point& point);

  // Forgets what the gradients so far have shown, since they will be more accurate from now on.
  void forget_gradients();

  // As `note`, but an iterate that has grown hugely is checked for an unbounded objective.
  std::optional<Verdict> check_runaway(const Point& point);

  // The size of a move from the point that was last surveyed, beside each variable's own.
  double relative_step(View move) const;

  // Once after a survey has found variables left far behind: Laggards::inverse_curvature.
  Vector take_lagging_metric() { return std::exchange(lagging_metric_, {}); }

  // The latest survey, and how many there have been.
  const Survey& last_survey() const { return survey_; }
  Index surveys() const { return surveys_; }

 private:
  // How far the minimum is: the relative step, and the decrease.
  struct Distance {
    double step, decrease;
  };
  // A point on the way, with the size of its slope.
  struct Milestone {
    Vector x;
    double value = kNaN, slope = kNaN;
  };

  void measure_lengths(const Point& point);
  Site site_at(const Point& point) const;
  Index budget(Index free, bool suspicious) const;
  std::optional<Distance> extrapolate(const Point& point) const;
  double extrapolate_decrease(const Point& point) const;
  void look_at_laggards(const Site& site);
  Distance look(const Point& point);
  double tolerable_decrease(const Point& point, bool final) const;
  double excess(Distance distance, const Point& point, bool final) const;
  double step_tolerance() const;
  double rounding_step() const;
  double rounding(const Point& point) const;
  Verdict stationary_verdict(Distance distance) const;
  std::optional<Verdict> unbounded_verdict(const Point& point, Distance distance);

  Objective& objective_;
  Risk* risk_;
  double tol_, epsilon_ = kEpsilon;
  bool thorough_ = false;  // there is no run whose cost would limit a survey's

  // The first point, and each variable's largest size and steepest gradient since.
  Vector start_, largest_, steepest_;
  double start_value_ = kNaN, slope_ = kNaN;
  Milestone older_, newer_;
  double look_below_ = kInfinity, look_beyond_ = kInfinity;

  Vector spread_;  // of a risk: how much each parameter moves a prediction
  Vector probe_length_, step_length_;
  Survey survey_;
  Distance laggards_{0, 0};
  Vector lagging_metric_, surveyed_x_;
  Index surveys_ = 0;
};

inline constexpr const char* kLineSearchAdvice =
    " The line search made no more progress: the gradient may be wrong (see "
    "gdfast.check_gradient), or the function noisy or not smooth.";

// For a start whose value or gradient is not finite.
Verdict non_finite_verdict(const Point& point);

}  // namespace gdfast
