// Cyclic coordinate descent on the quadratic model, with Anderson extrapolation (Bertrand and
// Massias, "Anderson acceleration of coordinate descent", 2021).
#include <numeric>

#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/lapack.hpp"
#include "runtime/random.hpp"
#include "solvers/coordinate/column_pass.hpp"
#include "solvers/coordinate/coordinate_step.hpp"
#include "solvers/coordinate/quadratic_model.hpp"

namespace gdfast {
namespace {

constexpr Index kMemory = 5;  // sweeps between extrapolations
constexpr Index kPollWork = 1 << 22;

// Parameters, and the change that they make to each row: to its slope, or for softmax its scores.
struct Iterate {
  Vector z, rows;
};

class ColumnModel final : public QuadraticModel {
 public:
  explicit ColumnModel(Risk& risk)
      : risk_(risk), X_(risk.dataset()->X), pass_(risk), ones_(X_.rows, 1.0), order_(X_.cols) {
    // Neighbours are often alike, which is the worst case for a cyclic order.
    std::iota(order_.begin(), order_.end(), 0);
    Random().shuffle(std::span(order_));
  }

  void evaluate(Point& point, bool, double damping) override {
    pass_.run(point.x, true, damping);
    point.gradient.resize(point.x.size());
    point.value = risk_.penalise(pass_.sums, point.x, point.gradient);
    excess = pass_.sums.value - pass_.sums.bulk;
    curved_size = pass_.sums.curved_size;
  }

  bool iterative() const override { return true; }

  Proposal minimise(const Point& point, double accuracy, double max_sweeps) override {
    from_ = &point;
    now_.z = point.x;
    now_.rows.assign(pass_.slope.size(), 0.0);
    work_ = polled_ = 0;
    const double sweep_work = static_cast<double>((X_.stored() + X_.rows) * layout().outputs);
    awake_.resize(point.x.size());
    for (Index p = 0; p < std::ssize(awake_); ++p) {
      awake_[p] = wants_to_move(part(), p, point.x[p], point.gradient[p]);
    }
    const double first = sweep(false);
    const double enough = accuracy * accuracy * first;
    history_[0] = now_;
    for (Index sweeps = 1; first > 0 && work_ < max_sweeps * sweep_work; ++sweeps) {
      // Parameters at rest are looked at only now and then, and before the end.
      const bool all = sweeps % (2 * kMemory) == 1 && sweeps > 1;
      if (!(sweep(all) > enough) && (all || !(sweep(true) > 2 * enough))) break;
      history_[(sweeps - 1) % kMemory + 1] = now_;
      if (sweeps % kMemory != 0) continue;
      extrapolate();
      history_[0] = now_;
    }
    return {now_.z, -value(now_), false, work_ / sweep_work};
  }

 private:
  struct Column {
    const Matrix& X;
    Index line;
    double centre;
  };

  const Layout& layout() const { return risk_.layout; }
  const Proximal& part() const { return risk_.proximal; }
  bool softmax() const { return risk_.loss.traits.softmax; }
  template <class V>
  auto line(V& array, Index k) const {
    return std::span(array).subspan(k * X_.rows, X_.rows);
  }

  // What multiplies parameter j of an output: a feature, ones or the scale's lever.
  Column column(Index j) {
    if (j < X_.cols) return {X_, j, pass_.centre(j)};
    extra_.values = j < layout().width() ? ones_.data() : pass_.lever.data();
    return {extra_, 0, 0};
  }

  // Sets parameter j of output k.
  void move(Iterate& it, Index k, Index j, double value) {
    double& z = it.z[k * layout().width() + j];
    const Column c = column(j);
    const double* curvature = softmax() ? nullptr : line(pass_.curvature, k).data();
    lines_.add(c.X, c.line, c.centre, value - z, curvature, line(it.rows, k).data());
    z = value;
  }

  // The mean change of each row's scores, under its probabilities.
  void expect(const Iterate& it, Index k, double sign) {
    const View p = line(pass_.lever, k), scores = line(it.rows, k);
    for (Index i = 0; i < X_.rows; ++i) expected_[i] += sign * p[i] * scores[i];
  }

  void expect_all(const Iterate& it) {
    expected_.assign(X_.rows, 0.0);
    for (Index k = 0; k < layout().outputs; ++k) expect(it, k, 1);
  }

  // The change of class k's slopes, in `class_slopes_`.
  Span softmax_slopes(const Iterate& it, Index k) {
    class_slopes_.resize(X_.rows);
    const View p = line(pass_.lever, k), scores = line(it.rows, k);
    for (Index i = 0; i < X_.rows; ++i) {
      class_slopes_[i] = pass_.weight[i] * p[i] * (scores[i] - expected_[i]);
    }
    return class_slopes_;
  }

  // Returns sum(curvature step^2).
  double sweep(bool all) {
    double progress = 0;
    if (softmax()) expect_all(now_);
    for (Index k = 0; k < layout().outputs; ++k) {
      const Span slopes = softmax() ? softmax_slopes(now_, k) : line(now_.rows, k);
      if (softmax()) expect(now_, k, -1);
      progress += sweep_output(k, slopes, all);
      if (softmax()) expect(now_, k, 1);
    }
    return progress;
  }

  // A free intercept follows each step to its own minimum, which is like centring the columns
  // under the curvature. Its moves are put off until the end, so that sparse steps stay sparse.
  double sweep_output(Index k, Span slopes, bool all) {
    const Sums& sums = pass_.sums;
    const Index first = k * layout().width(), intercept = first + X_.cols;
    const bool follows = layout().intercept && sums.diagonal[intercept] > kTiny &&
                         !(part().bounded() && (std::isfinite(part().lower[intercept]) ||
                                                std::isfinite(part().upper[intercept])));
    const double inverse_mass = follows ? 1 / sums.diagonal[intercept] : 0;
    double pull = follows ? from_->gradient[intercept] + dot(slopes, ones_) : 0, progress = 0;
    const auto update = [&](Index j) {
      const Index p = first + j;
      const Column c = column(j);
      const double z = now_.z[p], ridge = 2 * risk_.l2[p];
      const double coupling = p == intercept && layout().intercept ? 0 : sums.coupling[p];
      const double mean = coupling * inverse_mass;
      const double gradient = from_->gradient[p] + ridge * (z - from_->x[p]) - mean * pull +
                              lines_.dot(c.X, c.line, c.centre, slopes.data());
      const double curvature =
          std::max(sums.diagonal[p] - mean * coupling, 1e-12 * sums.diagonal[p]) + ridge;
      const double best = best_coordinate(part(), p, z, gradient, curvature), step = best - z;
      awake_[p] = step != 0 || is_free(part(), p, z);
      count_work(c.X.sparse() ? c.X.start(j + 1) - c.X.start(j) : c.X.rows);
      if (step == 0) return;
      move(now_, k, j, best);
      if (softmax()) {
        lines_.add(c.X, c.line, c.centre, step, line(pass_.curvature, k).data(), slopes.data());
      }
      pull += step * coupling;
      progress += curvature * step * step;
    };
    for (const Index j : order_) {
      if (all || awake_[first + j]) update(j);
    }
    if (layout().scale) update(layout().width());
    if (layout().intercept) update(X_.cols);
    return progress;
  }

  void count_work(Index values) {
    work_ += values + 1;
    if (work_ < polled_ + kPollWork) return;
    polled_ = work_;
    poll_interrupt();
  }

  // The model's change from its origin.
  double value(const Iterate& it) {
    double change = penalty_change(part(), from_->x, it.z);
    for (Index p = 0; p < std::ssize(it.z); ++p) {
      const double step = it.z[p] - from_->x[p];
      change += (from_->gradient[p] + risk_.l2[p] * step) * step;
    }
    double bend = 0;
    if (softmax()) {
      expect_all(it);
      for (Index k = 0; k < layout().outputs; ++k) {
        bend += dot(softmax_slopes(it, k), line(it.rows, k));
      }
    } else {
      for (Index i = 0; i < std::ssize(it.rows); ++i) {
        bend += it.rows[i] * it.rows[i] / std::max(pass_.curvature[i], kTiny);
      }
    }
    return change + 0.5 * bend;
  }

  // Mixes the last iterates with the weights that make the same mix of their steps shortest.
  void extrapolate() {
    Vector products(kMemory * kMemory), mix(kMemory, 1.0);
    for (Index p = 0; p < std::ssize(now_.z); ++p) {
      if (!awake_[p]) continue;
      double steps[kMemory];
      for (Index a = 0; a < kMemory; ++a) {
        steps[a] = history_[a + 1].z[p] - history_[a].z[p];
        const double weighted = (pass_.sums.diagonal[p] + 2 * risk_.l2[p]) * steps[a];
        for (Index b = 0; b <= a; ++b) products[a * kMemory + b] += weighted * steps[b];
      }
    }
    for (Index a = 0; a < kMemory; ++a) products[a * kMemory + a] *= 1 + 1e-12;
    if (!cholesky(products, kMemory)) return;
    solve_cholesky(products, kMemory, mix);
    scale(mix, 1 / std::reduce(mix.begin(), mix.end()));
    Iterate& trial = history_[0] = now_;
    for (Index a = 1; a < kMemory; ++a) {
      add_scaled(history_[a].z, -1, now_.z);
      add_scaled(history_[a].rows, -1, now_.rows);
      add_scaled(trial.z, mix[a - 1], history_[a].z);
      add_scaled(trial.rows, mix[a - 1], history_[a].rows);
    }
    // The mix must not cross a kink or a bound, nor disturb a parameter that rests on one.
    for (Index p = 0; p < std::ssize(now_.z); ++p) {
      const double z = now_.z[p];
      const bool crosses = kink_of(part(), p) > 0 && z * trial.z[p] < 0;
      const double kept = is_free(part(), p, z) ? part().project(p, crosses ? 0 : trial.z[p]) : z;
      const Index k = std::min(p / std::max<Index>(layout().width(), 1), layout().outputs - 1);
      if (kept != trial.z[p]) move(trial, k, p - k * layout().width(), kept);
    }
    if (value(trial) < value(now_)) std::swap(now_, trial);
  }

  Risk& risk_;
  const Matrix& X_;
  const LineKernels& lines_ = kernels<LineKernels>();
  ColumnPass pass_;
  Vector ones_, expected_, class_slopes_;
  Matrix extra_{.rows = X_.rows, .cols = 1, .by_rows = false};
  std::vector<Index> order_;
  std::vector<char> awake_;
  const Point* from_ = nullptr;
  Iterate now_, history_[kMemory + 1];
  Index work_ = 0, polled_ = 0;
};

}  // namespace

std::unique_ptr<QuadraticModel> make_column_model(Risk& risk) {
  return std::make_unique<ColumnModel>(risk);
}

}  // namespace gdfast
