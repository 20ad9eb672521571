#include "solvers/coordinate/column_quadratic.hpp"

#include <numeric>

#include "kernels/vectors.hpp"
#include "solvers/coordinate/coordinate_step.hpp"

namespace gdfast {
namespace {

// Work is counted in values of Z.
constexpr double kStepWork = 40, kPollWork = 1 << 22, kTaskWork = 1 << 15;

// Sweeps are slow when one makes this share of the last one's progress. From 0.3 to 0.65, text and
// correlated dense columns take the same time within 10%.
constexpr double kSlow = 0.5;

}  // namespace

ColumnQuadratic::ColumnQuadratic(const Risk& risk, const HessianRoot& root, const Point& from)
    : risk_(risk),
      root_(root),
      from_(from),
      now_{from.x, Vector(layout_.outputs * root.rows())},
      mean_(risk.size()),
      curvature_(risk.size()),
      order_(layout_.features),
      awake_(risk.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  for (Index k = 0; k < layout_.outputs; ++k) {
    const Index first = k * layout_.width(), intercept = first + layout_.features;
    const bool follows = layout_.intercept && root.diagonal[intercept] > kTiny &&
                         finite_bounds(part_, intercept) == 0;
    for (Index p = first; p < first + layout_.width() + layout_.scale; ++p) {
      mean_[p] = follows ? root.coupling[p] / root.diagonal[intercept] : 0;
      const double centred = root.diagonal[p] - mean_[p] * root.coupling[p];
      curvature_[p] = std::max(centred, 1e-12 * root.diagonal[p]) + ridge(p);
      awake_[p] = wants_to_move(part_, p, from.x[p], from.gradient[p]);
    }
  }
}

void ColumnQuadratic::minimise(double accuracy, double max_work) {
  double progress = sweep(false);
  const double enough = accuracy * accuracy * progress;
  for (Index run = 1; progress > enough && work_ < max_work; ++run) {
    const double previous = progress;
    // Parameters at rest are looked at only now and then.
    progress = sweep(run % 4 == 1);
    if (run < 2 || !(progress > enough && progress > kSlow * previous)) continue;
    descend_face(enough);
    progress = sweep(true);
    run = 1;
  }
}

void ColumnQuadratic::count_work(double values) {
  work_ += values;
  if (work_ < polled_ + kPollWork) return;
  polled_ = work_;
  poll_interrupt();
}

// Sets parameter j of output k.
void ColumnQuadratic::move(Iterate& it, Index k, Index j, double value) const {
  double& z = it.z[k * layout_.width() + j];
  root_.add(j, value - z, nullptr, line(it.rows, k).data());
  z = value;
}

// Softmax: adds class k's part of the mean change of each row's scores.
void ColumnQuadratic::expect(View rows, Index k, double sign) {
  const View p = line(root_.probability, k), scores = line(rows, k);
  for (Index i = 0; i < std::ssize(p); ++i) expected_[i] += sign * p[i] * scores[i];
}

// The change of the slopes; Z' times it is the change of the gradient.
View ColumnQuadratic::slopes_of(View rows) {
  if (!softmax_) return rows;
  const Index n = root_.rows();
  expected_.assign(n, 0.0);
  slopes_.resize(rows.size());
  for (Index k = 0; k < layout_.outputs; ++k) expect(rows, k, 1);
  for (Index k = 0; k < layout_.outputs; ++k) {
    for (Index i = 0, at = k * n; i < n; ++i, ++at) {
      slopes_[at] = root_.weight[i] * root_.probability[at] * (rows[at] - expected_[i]);
    }
  }
  return slopes_;
}

// The change from the origin.
double ColumnQuadratic::value(const Iterate& it) {
  double change = penalty_change(part_, from_.x, it.z);
  for (Index p = 0; p < std::ssize(it.z); ++p) {
    const double step = it.z[p] - from_.x[p];
    change += (from_.gradient[p] + 0.5 * ridge(p) * step) * step;
  }
  return change + 0.5 * dot(slopes_of(it.rows), it.rows);
}

// Returns sum(curvature step^2).
double ColumnQuadratic::sweep(bool all) {
  random_.shuffle(std::span(order_));
  slopes_of(now_.rows);
  double progress = 0;
  for (Index k = 0; k < layout_.outputs; ++k) {
    const Span rows = line(now_.rows, k), slopes = softmax_ ? line(slopes_, k) : rows;
    if (softmax_) {
      const View p = line(root_.probability, k);
      for (Index i = 0; i < std::ssize(p); ++i) {
        slopes[i] = root_.weight[i] * p[i] * (rows[i] - expected_[i]);
      }
      expect(now_.rows, k, -1);
    }
    progress += sweep_output(k, slopes, all);
    if (softmax_) expect(now_.rows, k, 1);
  }
  return progress;
}

// The intercept's moves are put off until the end, so that sparse steps stay sparse.
double ColumnQuadratic::sweep_output(Index k, Span slopes, bool all) {
  const Index features = layout_.features, first = k * layout_.width();
  double pull = 0, progress = 0;  // the first is the intercept's gradient
  if (layout_.intercept)
    pull = from_.gradient[first + features] + root_.dot(features, slopes.data());
  const auto update = [&](Index j) {
    const Index p = first + j;
    const double z = now_.z[p];
    const double gradient = from_.gradient[p] + ridge(p) * (z - from_.x[p]) - mean_[p] * pull +
                            root_.dot(j, slopes.data());
    const double best = best_coordinate(part_, p, z, gradient, curvature_[p]), step = best - z;
    awake_[p] = step != 0 || is_free(part_, p, z);
    count_work(root_.length(j) + kStepWork);
    if (step == 0) return;
    move(now_, k, j, best);
    if (softmax_) root_.add(j, step, line(root_.curvature, k).data(), slopes.data());
    pull += step * root_.coupling[p];
    progress += curvature_[p] * step * step;
  };
  for (const Index j : order_) {
    if (all || awake_[first + j]) update(j);
  }
  if (layout_.scale) update(layout_.width());
  if (layout_.intercept) update(features);
  return progress;
}

// rows = Z direction. One output's columns are dealt to lanes, if that is worth adding them up.
void ColumnQuadratic::multiply(const Face& face, View direction, Span rows) {
  const Index n = root_.rows(), outputs = layout_.outputs;
  const double worth = root_.stored() / (4.0 * n + kTaskWork);
  const Index lanes = outputs > 1 || worth < 2 ? 1 : worth < 128 ? 2 : 8;
  lanes_.resize((lanes - 1) * n);
  parallel_ranges(lanes * outputs, worth < 0.5 ? outputs : 1, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index k = task / lanes, lane = task % lanes, count = std::ssize(face[k]);
      const Span out = lane == 0 ? line(rows, k) : line(lanes_, lane - 1);
      std::ranges::fill(out, 0.0);
      for (Index a = lane; a < count; a += lanes) {
        root_.add(face[k][a], direction[k * layout_.width() + face[k][a]], nullptr, out.data());
      }
    }
  });
  for (Index lane = 1; lane < lanes; ++lane) add_scaled(rows, 1, line(lanes_, lane - 1));
}

// out = Z' slopes_of(rows).
void ColumnQuadratic::multiply_transposed(const Face& face, View rows, Span out) {
  const View slopes = slopes_of(rows);
  const Index outputs = layout_.outputs;
  const Index lanes = std::clamp<Index>(root_.stored() / (2 * kTaskWork * outputs), 1, 8);
  const Index grain = root_.stored() < kTaskWork ? outputs : 1;
  parallel_ranges(lanes * outputs, grain, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index k = task / lanes, lane = task % lanes, count = std::ssize(face[k]);
      for (Index a = count * lane / lanes; a < count * (lane + 1) / lanes; ++a) {
        out[k * layout_.width() + face[k][a]] = root_.dot(face[k][a], line(slopes, k).data());
      }
    }
  });
}

// By the diagonal of the centred columns.
void ColumnQuadratic::precondition(const Face& face, View residual, Span out) const {
  for (Index k = 0; k < layout_.outputs; ++k) {
    const Index first = k * layout_.width(), intercept = first + layout_.features;
    const double pull = layout_.intercept ? residual[intercept] : 0;
    double shift = 0;
    for (const Index j : face[k]) {
      const Index p = first + j;
      out[p] = (residual[p] - mean_[p] * pull) / curvature_[p];
      shift += mean_[p] * out[p];
    }
    if (layout_.intercept) out[intercept] -= shift;
  }
}

// Parameters may overshoot their kinks and bounds, as long as putting them back would undo little
// of the gain. Stopping at each would throw away what the conjugate directions have learnt.
void ColumnQuadratic::descend_face(double enough) {
  const Index size = risk_.size();
  Face face(layout_.outputs);
  std::vector<Index> members;
  double values = 0;
  for (Index k = 0; k < layout_.outputs; ++k) {
    for (Index j = 0, p = k * layout_.width(); j < layout_.width() + layout_.scale; ++j, ++p) {
      if (!is_free(part_, p, now_.z[p]) || !(curvature_[p] > kTiny)) continue;
      face[k].push_back(j);
      members.push_back(p);
      values += root_.length(j) + kStepWork;
    }
  }
  Vector residual(size), scaled(size), turn(size), rows(now_.rows.size());
  multiply_transposed(face, now_.rows, turn);
  for (const Index p : members) {
    residual[p] = -(from_.gradient[p] + turn[p] + ridge(p) * (now_.z[p] - from_.x[p]) +
                    std::copysign(kink_of(part_, p), now_.z[p]));
  }
  precondition(face, residual, scaled);
  Vector direction = scaled;
  Iterate trial = now_;
  const auto allowed = [&](Index p, double z) {
    return part_.project(p, kink_of(part_, p) > 0 && z * now_.z[p] < 0 ? 0 : z);
  };
  double length = dot(residual, scaled), gain = 0;
  bool blocked = false;
  for (int steps = 0; steps < 200 && !blocked && length > 0.3 * enough; ++steps) {
    count_work(0.7 * values);
    multiply(face, direction, rows);
    multiply_transposed(face, rows, turn);
    for (const Index p : members) turn[p] += ridge(p) * direction[p];
    const double bend = std::max(dot(direction, turn), 1e-14 * length);
    const auto gain_at = [&](double step) { return gain + step * (length - 0.5 * step * bend); };
    const auto overshoots = [&](double step) {
      double cost = 0;
      for (const Index p : members) {
        const double z = trial.z[p] + step * direction[p], excess = z - allowed(p, z);
        cost += curvature_[p] * excess * excess;
      }
      return cost > gain_at(step);
    };
    double step = length / bend;
    blocked = overshoots(step);
    if (blocked) {
      double low = 0;
      for (int i = 0; i < 50 && low < 0.97 * step; ++i) {
        const double middle = 0.5 * (low + step);
        (overshoots(middle) ? step : low) = middle;
      }
      step = low;
    }
    gain = gain_at(step);
    add_scaled(trial.z, step, direction);
    add_scaled(trial.rows, step, rows);
    add_scaled(residual, -step, turn);
    precondition(face, residual, scaled);
    const double next = dot(residual, scaled);
    for (const Index p : members) direction[p] = scaled[p] + next / length * direction[p];
    length = next;
  }
  for (Index k = 0; k < layout_.outputs; ++k) {
    for (const Index j : face[k]) {
      const Index p = k * layout_.width() + j;
      if (const double z = allowed(p, trial.z[p]); z != trial.z[p]) move(trial, k, j, z);
    }
  }
  if (value(trial) < value(now_)) now_ = std::move(trial);
}

}  // namespace gdfast
