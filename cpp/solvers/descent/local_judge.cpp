#include "solvers/descent/local_judge.hpp"

#include "kernels/vectors.hpp"
#include "objectives/risk.hpp"
#include "runtime/random.hpp"
#include "runtime/sentence.hpp"
#include "solvers/descent/function.hpp"
#include "solvers/descent/laggards.hpp"

namespace gdfast {
namespace {

using Shape = Survey::Shape;

// The slope must fall by this factor between milestones.
constexpr double kMilestoneRatio = 4;
// A step this small is negligible whatever tol is, once the decrease is lost in rounding.
constexpr double kRoundingStep = 1e-3;

}  // namespace

LocalJudge::LocalJudge(Objective& objective, double tol)
    : objective_(objective), risk_(dynamic_cast<Risk*>(&objective)), tol_(tol) {}

void LocalJudge::note(const Point& point) {
  const Proximal& proximal = objective_.proximal;
  const Index n = std::ssize(point.x);
  const double value = point.value + proximal.value(point.x);
  if (start_.empty()) {
    start_ = point.x;
    start_value_ = value;
    largest_ = steepest_ = Vector(n);
    look_beyond_ = 1e6 * (1 + norm(start_));
  }
  for (Index j = 0; j < n; ++j) {
    largest_[j] = std::max(largest_[j], std::abs(point.x[j]));
    steepest_[j] = std::max(steepest_[j], std::abs(point.gradient[j]));
  }
  slope_ = 0;
  if (proximal.active()) {
    for (Index j = 0; j < n; ++j) {
      slope_ += std::abs(proximal.least_slope(j, point.x[j], point.gradient[j]));
    }
  } else {
    slope_ = norm(point.gradient);
    if (!(slope_ > 1e-150 && slope_ < 1e150)) slope_ = max_abs(point.gradient);
  }
  // A slope that has grown again, as after a saddle, makes the milestones useless.
  const bool restart = !(slope_ <= 1e3 * newer_.slope);
  if (restart || kMilestoneRatio * slope_ < newer_.slope) {
    std::swap(older_, newer_);
    newer_.x = point.x;
    newer_.value = value;
    newer_.slope = slope_;
  }
  if (restart) look_below_ = kInfinity;
}

void LocalJudge::forget_gradients() {
  older_ = newer_ = {};
  surveyed_x_.clear();
}

void LocalJudge::measure_lengths(const Point& point) {
  epsilon_ = epsilon_of(objective_);
  const Index n = std::ssize(point.x);
  probe_length_.resize(n);
  step_length_.resize(n);
  if (!risk_) {
    const auto typical = [](double largest) { return largest > 0 ? std::min(largest, 1.0) : 1; };
    const double common = typical(max_abs(largest_));
    for (Index j = 0; j < n; ++j) {
      probe_length_[j] = std::abs(point.x[j]) + typical(largest_[j]);
      step_length_[j] = std::abs(point.x[j]) + common;
    }
    return;
  }
  // A risk's parameters are measured by how far they move a prediction.
  if (spread_.empty()) {
    spread_.assign(n, 1);
    const Layout& layout = risk_->layout;
    const ColumnMoments moments = layout.features > 0 ? risk_->column_moments() : ColumnMoments{};
    for (Index j = 0; j < layout.features; ++j) {
      const double spread = std::hypot(std::sqrt(moments.square[j]), moments.mean[j]);
      if (spread > 0) spread_[j] = spread;
    }
  }
  double prediction = kTiny;
  for (Index j = 0; j < n; ++j)
    prediction = std::max(prediction, std::abs(point.x[j]) * spread_[j]);
  const double own = 4 * risk_->loss.traits.reach;
  const double reach =
      own == kInfinity ? prediction : std::max(own, 8 * kEpsilon * prediction / kRoundingStep);
  for (Index j = 0; j < n; ++j) probe_length_[j] = step_length_[j] = reach / spread_[j];
}

double LocalJudge::relative_step(View move) const {
  Vector sizes = probe_length_;
  for (Index j = 0; j < std::ssize(sizes); ++j)
    sizes[j] = std::abs(surveyed_x_[j]) + 1e-3 * sizes[j];
  return relative_size(move, sizes);
}

Site LocalJudge::site_at(const Point& point) const {
  const Proximal& proximal = objective_.proximal;
  Site site{point, point.gradient, probe_length_, {}};
  for (Index j = 0; j < std::ssize(point.x); ++j) {
    const double x = point.x[j], gradient = point.gradient[j];
    double& slope = site.slope[j];
    slope = proximal.least_slope(j, x, gradient);
    const bool at_kink = proximal.penalised() && proximal.l1[j] > 0 && x == 0;
    const bool at_bound = proximal.bounded() && (x == proximal.lower[j] || x == proximal.upper[j]);
    const bool fixed = at_bound && proximal.lower[j] == proximal.upper[j];
    const bool held = slope == 0 && (at_kink || fixed || (at_bound && gradient != 0));
    if (!held) site.free.push_back(j);
  }
  // The sizes of a function's many variables say little about its curvature, so they share a unit.
  // But one that is far smaller, and also too steep to move that far, keeps its own.
  const double common = norm(probe_length_) / std::sqrt(static_cast<double>(point.x.size()));
  for (Index j = 0; j < std::ssize(point.x) && !risk_; ++j) {
    const double room = steepest_[j] > 0 ? (start_value_ - point.value) / steepest_[j] : kInfinity;
    site.unit.push_back(std::min(common, std::max(1e3 * probe_length_[j], room)));
  }
  return site;
}

// The number of Hessian products for a survey. Only a symmetry keeps a long run on a saddle, so a
// short run or one with unmoved variables gets more of them.
Index LocalJudge::budget(Index free, bool suspicious) const {
  const Index whole = risk_ ? 64 : 12, most = 32, done = objective_.gradient_count;
  if (thorough_) return free <= 512 ? free : 4 * most;
  if (free <= std::max(whole, std::min(done / 4, most))) return free;
  if (risk_) return most / 2;
  return suspicious ? most : std::clamp(std::max(40 - done, done / 32), Index{4}, most);
}

// Supposes that the distance from the minimum shrinks as the slope does.
std::optional<LocalJudge::Distance> LocalJudge::extrapolate(const Point& point) const {
  const double ratio = slope_ / older_.slope;
  if (!(ratio < 0.5)) return std::nullopt;
  double moved = 0;
  for (Index j = 0; j < std::ssize(point.x); ++j) {
    moved = std::max(moved, std::abs(point.x[j] - older_.x[j]) / step_length_[j]);
  }
  return Distance{moved * ratio / (1 - ratio), extrapolate_decrease(point)};
}

double LocalJudge::extrapolate_decrease(const Point& point) const {
  const double ratio = slope_ / older_.slope;
  const double fall = std::abs(older_.value - point.value - objective_.proximal.value(point.x));
  return fall * ratio * ratio / (1 - ratio * ratio);
}

void LocalJudge::look_at_laggards(const Site& site) {
  const Point& point = site.point;
  const double fall = std::max(tolerable_decrease(point, false), 1e3 * rounding(point));
  Laggards found = probe_laggards(objective_, site, steepest_, fall);
  laggards_ = {relative_size(found.step, step_length_), found.decrease};
  if (laggards_.decrease > fall) lagging_metric_ = std::move(found.inverse_curvature);
}

LocalJudge::Distance LocalJudge::look(const Point& point) {
  if (point.x != surveyed_x_) {
    Site site = site_at(point);
    Vector seed(point.x.size());
    Random random;
    bool unmoved = false;
    for (const Index j : site.free) {
      const bool still = point.x[j] == start_[j] && site.slope[j] == 0;
      seed[j] = (random.uniform() - 0.5) * (still ? 1e3 : 1);
      unmoved |= still;
    }
    HessianSample sample;
    sample.complete = true;
    if (!site.free.empty()) {
      sample = sample_hessian(objective_, site, budget(std::ssize(site.free), unmoved), seed);
    }
    survey_ = survey(objective_, site, sample, start_value_ - point.value);
    // A variable that once mattered has been driven on to a plateau.
    const auto moved = [&](Index j) { return point.x[j] != start_[j]; };
    if (!risk_ && survey_.shape == Shape::minimum && std::ranges::any_of(survey_.idle, moved)) {
      survey_.shape = Shape::plateau;
    }
    laggards_ = {0, 0};
    if (!risk_ && !sample.complete) look_at_laggards(site);
    surveyed_x_ = point.x;
    ++surveys_;
  }
  if (survey_.shape == Shape::unknown) return {kInfinity, kInfinity};
  Distance distance{relative_size(survey_.step, step_length_), survey_.decrease};
  const auto raise_to = [&](Distance other) {
    distance = {std::max(distance.step, other.step), std::max(distance.decrease, other.decrease)};
  };
  raise_to(laggards_);
  // A subspace can miss the slow directions, which the path shows.
  if (const auto guess = survey_.complete ? std::nullopt : extrapolate(point)) {
    raise_to(*guess);
  }
  return distance;
}

double LocalJudge::rounding(const Point& point) const {
  const double error = 8 * epsilon_;
  return error * std::abs(point.value) + error * error * survey_.terms + kTiny / kEpsilon;
}

double LocalJudge::rounding_step() const {
  return std::max(kRoundingStep, 30 * std::sqrt(epsilon_));
}

// For a risk, the step is held to what the decrease implies.
double LocalJudge::step_tolerance() const {
  return std::max(risk_ ? std::sqrt(tol_) : tol_, 4 * kEpsilon);
}

// While a run goes on, a value that is mostly a constant does not count as the scale.
double LocalJudge::tolerable_decrease(const Point& point, bool final) const {
  const double value = point.value + objective_.proximal.value(point.x);
  const double descent = std::max(0.0, start_value_ - value);
  const double size = final || risk_ ? std::abs(value) : std::min(std::abs(value), descent);
  return tol_ * size + (risk_ ? 0 : tol_ * tol_ * descent) + rounding(point);
}

// By what factor the slope is too large for a stationary point.
double LocalJudge::excess(Distance distance, const Point& point, bool final) const {
  const double decrease = tolerable_decrease(point, final);
  return std::max(distance.step / step_tolerance(),
                  distance.decrease > 0 ? std::sqrt(distance.decrease / decrease) : 0);
}

Verdict LocalJudge::stationary_verdict(Distance distance) const {
  switch (survey_.shape) {
    case Shape::saddle:
      return {Status::saddle,
              "The gradient vanishes at a saddle point: the value rises in some directions and "
              "falls in others. Start from a nearby point."};
    case Shape::maximum:
      return {Status::saddle,
              "The gradient vanishes at a local maximum: the value falls in every direction in "
              "which it changes. Start from a nearby point."};
    case Shape::plateau:
      return {Status::plateau, sentence("The objective is flat here (the gradient is ", slope_,
                                        "), so it shows no way down. Start nearer to a minimum",
                                        risk_ ? ", or use a wider loss." : ".")};
    default:
      return {Status::converged,
              sentence("Reached a local minimum: the predicted further decrease is ",
                       distance.decrease, " and the predicted relative step ", distance.step, ".")};
  }
}

std::optional<Verdict> LocalJudge::unbounded_verdict(const Point& point, Distance distance) {
  const bool bends_down = max_abs(survey_.ray) > 0;
  if (risk_ || !(bends_down || distance.step > 0.1)) return std::nullopt;
  if (!falls_for_ever(objective_, site_at(point), bends_down ? survey_.ray : survey_.step)) {
    return std::nullopt;
  }
  return Verdict{Status::unbounded,
                 sentence("The value, now ", point.value,
                          ", keeps falling along a line as far as it was followed: there seems to "
                          "be no minimum. Add bounds or a penalty, or check the sign.")};
}

std::optional<Verdict> LocalJudge::check_runaway(const Point& point) {
  note(point);
  const double far = norm(point.x);
  if (risk_ || far <= look_beyond_) return std::nullopt;
  look_beyond_ = 1e3 * far;
  measure_lengths(point);
  return unbounded_verdict(point, look(point));
}

std::optional<Verdict> LocalJudge::check(const Point& point) {
  if (!std::isfinite(point.value)) return conclude(point);
  if (auto verdict = check_runaway(point)) return verdict;
  if (slope_ > look_below_ || (slope_ > 0 && !(slope_ < older_.slope / 2))) return std::nullopt;
  if (slope_ > 0 && excess({0, extrapolate_decrease(point)}, point, false) > 1) return std::nullopt;
  measure_lengths(point);
  if (slope_ > 0 && excess(*extrapolate(point), point, false) > 1) return std::nullopt;

  const Distance distance = look(point);
  const double factor = excess(distance, point, false);
  const bool leaving = survey_.leaving && survey_.shape != Shape::plateau;
  if (factor <= 1 && !leaving) return stationary_verdict(distance);
  look_below_ = slope_ / std::clamp(factor, 2.0, 100.0);
  return std::nullopt;
}

Verdict LocalJudge::conclude(const Point& point, Effort effort) {
  if (!std::isfinite(point.value) || !all_finite(point.gradient)) return non_finite_verdict(point);
  note(point);
  measure_lengths(point);
  const Distance distance = look(point);
  const bool lost = distance.decrease <= rounding(point);
  // Terms that cancel, or an inexact gradient, can hide a small decrease from a line search.
  const double cancelled = epsilon_ * survey_.terms + 1e-9 * std::abs(point.value);
  const bool hidden =
      effort != Effort::none && ((distance.step <= 1e-6 && distance.decrease <= cancelled) ||
                                 excess({0, distance.decrease}, point, false) <= 1);
  const double step =
      effort == Effort::everything ? relative_size(survey_.firm_step, step_length_) : distance.step;
  if (excess(distance, point, true) <= 1 || ((lost || hidden) && step <= rounding_step())) {
    return stationary_verdict(distance);
  }
  if (auto verdict = unbounded_verdict(point, distance)) return *verdict;
  if (lost) {
    survey_.shape = Shape::plateau;
    return stationary_verdict(distance);
  }
  if (survey_.shape == Shape::unknown) {
    return {Status::stalled,
            "The objective has a kink or an edge at the last point, so it cannot be shown to be a "
            "minimum."};
  }
  return {Status::stalled,
          sentence("The last point is not a minimum: the predicted further decrease is ",
                   distance.decrease, " and the predicted relative step ", distance.step, ".")};
}

Status LocalJudge::classify(const Point& point) {
  if (!std::isfinite(point.value) || !all_finite(point.gradient)) return Status::non_finite;
  thorough_ = true;
  note(point);
  // With no path to learn from, a variable near zero is taken to have the size 1.
  std::fill(largest_.begin(), largest_.end(), 1.0);
  measure_lengths(point);
  const Distance distance = look(point);
  const bool lost = distance.decrease <= rounding(point);
  if (distance.step <= std::max(step_tolerance(), lost ? rounding_step() : 0)) {
    return stationary_verdict(distance).status;
  }
  return lost ? Status::plateau : Status::stalled;
}

Verdict non_finite_verdict(const Point& point) {
  if (point.value == -kInfinity) return {Status::unbounded, "The value is minus infinity."};
  return {Status::non_finite,
          std::isfinite(point.value)
              ? "The gradient is not finite at the start; choose another x0."
              : sentence("The value is ", std::isnan(point.value) ? "NaN" : "infinite",
                         " at the start; choose another x0.")};
}

std::unique_ptr<Judge> make_local_judge(Objective& objective, double tol) {
  return std::make_unique<LocalJudge>(objective, tol);
}

}  // namespace gdfast
