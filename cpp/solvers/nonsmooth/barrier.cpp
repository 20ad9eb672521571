#include "solvers/nonsmooth/barrier.hpp"

#include <numeric>
#include <utility>

#include "kernels/vectors.hpp"
#include "runtime/pool.hpp"
#include "solvers/nonsmooth/normal_equations.hpp"

namespace gdfast {
namespace {

constexpr Index kKinksPerTask = 2048;
// An L2 penalty that is slight beside the size of its column.
constexpr double kFaint = 1e-10;

}  // namespace

Barrier::Barrier(const KinkedRisk& risk, const Assessment& start, std::span<const Index> rows,
                 Vector held, bool hasty)
    : risk_(risk),
      rows_(rows),
      copy_(rows.empty() ? risk.data : take_rows({.X = risk.data.X, .owner = {}}, rows)),
      design_(copy_.X, risk.design.centre, risk.design.intercept),
      row_kinks_(risk.kinks.count * design_.rows()),
      x_(start.x),
      held_(std::move(held)),
      by_rows_(!NormalEquations::is_iterative(design_) &&
               (NormalEquations::is_wide(design_) || (hasty && has_cheap_rows()))),
      single_(hasty) {
  add_parameter_kinks();
  count_ = row_kinks_ + std::ssize(parameter_kinks_);
  KinkArrays& a = arrays_;
  const auto members = {&a.above,     &a.below, &a.rise,    &a.room,    &a.slope,  &a.share,
                        &a.stiffness, &a.move,  &a.d_above, &a.d_below, &a.d_slope};
  // An odd number of cache lines keeps the arrays out of each other's cache sets.
  const Index stride = round_up(count_, 16) + 8;
  double* next = memory_.reserve(std::ssize(members) * stride);
  for (double** member : members) *member = std::exchange(next, next + stride);
  place_on_central_path(start);
  advance(0, 0);
}

// Under a constant ridge the matrix of the rows is summed once, and a step only factorises it. That
// is the less work while n^3 / 6 < n d^2 / 2 + d^3 / 6.
bool Barrier::has_cheap_rows() const {
  const Matrix& X = design_.X;
  const View l2 = View(risk_.risk.l2).first(X.cols);
  return X.cols > 64 && X.rows < (X.sparse() ? 1 : 1.7) * X.cols && risk_.kinks.count == 1 &&
         !risk_.risk.proximal.active() && std::ranges::min(l2) > 0;
}

void Barrier::add_parameter_kinks() {
  const Proximal& proximal = risk_.risk.proximal;
  for (Index j = 0; j < design_.size() && proximal.active(); ++j) {
    // Twice the largest slope that the rows can give.
    const double pull = 2 * risk_.column_size[j], l1 = proximal.penalised() ? proximal.l1[j] : 0;
    const double lower = proximal.project(j, -kInfinity), upper = proximal.project(j, kInfinity);
    const double nearest = proximal.project(j, 0.0),
                 push = 2 * risk_.risk.l2[j] * std::abs(nearest);
    if (l1 + push >= pull || lower == upper) {
      fixed_.push_back(j);  // where the start has it
      continue;
    }
    if (l1 > 0) parameter_kinks_.push_back({j, {0, -l1, l1}});
    const double wall = pull + 2 * (l1 + push);
    if (lower > -kInfinity) parameter_kinks_.push_back({j, {lower, -wall, 0}});
    if (upper < kInfinity) parameter_kinks_.push_back({j, {upper, 0, wall}});
  }
}

// The misses are the start's, so only the balance of the slopes is left to be reached.
void Barrier::place_on_central_path(const Assessment& start) {
  const KinkArrays& a = arrays_;
  const Index n = design_.rows();
  const auto for_each_row_kink = [&](Index begin, Index end, auto body) {
    for (Index k = 0; k < risk_.kinks.count; ++k) {
      for (Index i = begin; i < end; ++i) {
        const Kink kink = risk_.kink(row(i), k);
        body(k * n + i, kink, risk_.weight(row(i)), start.scores[row(i)] - kink.place);
      }
    }
  };
  double total = 0, live = 0, heaviest = 0;
  for (Index i = 0; i < n; ++i) {
    const double weight = risk_.weight(row(i));
    total += weight;
    live += weight > 0;
    heaviest = std::max(heaviest, weight);
  }
  // Shares follow the weights, so that a weight acts as repeated rows do. But where weights are
  // skewed, rows with a small share would only get in the way of the steps.
  const double least_share = std::min(total / live, heaviest / 16);
  // The barrier starts half as wide as the mean miss, in which outliers have a limited say.
  const double cap = 1e3 * (start.scale + start.floor);
  double shares = 0, misses = 0;
  for_each_row_kink(0, n, [&](Index, const Kink& kink, double weight, double miss) {
    if (weight == 0) return;
    shares += std::max(weight, least_share);
    misses +=
        std::max(weight, least_share) * (kink.right - kink.left) * std::min(std::abs(miss), cap);
  });
  const double mu = 0.5 * misses / shares + 1e-6 * start.scale + start.floor;

  const auto place = [&](Index k, const Kink& kink, double weight, double miss, double share) {
    a.d_above[k] = a.d_below[k] = a.d_slope[k] = a.slope[k] = a.share[k] = 0;
    a.above[k] = a.below[k] = a.rise[k] = a.room[k] = 1;
    if (!(weight > 0)) return;
    // The smaller of above and below, from mu / above + mu / below = right - left.
    const double product = mu * share, width = product / (weight * (kink.right - kink.left));
    const double z = std::abs(miss) / (2 * width);
    const double lesser = width * (1 + 1 / (z + std::sqrt(1 + z * z)));
    a.share[k] = share;
    a.above[k] = lesser + std::max(miss, 0.0);
    a.below[k] = lesser + std::max(-miss, 0.0);
    a.room[k] = product / a.above[k];
    a.rise[k] = product / a.below[k];
    a.slope[k] = miss > 0 ? weight * kink.right - a.room[k] : weight * kink.left + a.rise[k];
  };
  parallel_ranges(n, kKinksPerTask, [&](Index begin, Index end) {
    for_each_row_kink(begin, end, [&](Index k, const Kink& kink, double weight, double miss) {
      place(k, kink, weight, miss, std::max(weight, least_share));
    });
  });
  const double share = total / live;
  for (Index k = row_kinks_; const auto& [j, kink] : parameter_kinks_) {
    place(k++, kink, 1, x_[j] - kink.place, share);
  }
  total_share_ = std::reduce(a.share, a.share + count_);
}

StepSums Barrier::for_all_kinks(const std::function<StepSums(Index, Index)>& kernel) const {
  std::vector<StepSums> parts(ceil_div(count_, kKinksPerTask));
  parallel_ranges(count_, kKinksPerTask, [&](Index begin, Index end) {
    parts[begin / kKinksPerTask] = kernel(begin, end);
  });
  StepSums sums;
  for (const StepSums& part : parts) {
    sums = {std::max(sums.primal_rate, part.primal_rate),
            std::max(sums.dual_rate, part.dual_rate),
            sums.gap + part.gap,
            sums.primal + part.primal,
            sums.dual + part.dual,
            sums.mixed + part.mixed};
  }
  return sums;
}

const double* Barrier::by_row(const double* values, Vector& scratch) const {
  const Index n = design_.rows();
  if (row_kinks_ == n) return values;
  scratch.assign(values, values + n);
  add_scaled(scratch, 1, {values + n, values + 2 * n});
  return scratch.data();
}

void Barrier::advance(double primal, double dual) {
  gap_ = for_all_kinks([&](Index begin, Index end) {
           return kernels<BarrierKernels>().advance(arrays_, begin, end, primal, dual);
         }).gap;
  gradient_ = design_.transposed(by_row(arrays_.slope, scratch_));
  add_scaled(gradient_, 1, held_);
}

Vector Barrier::solve(const Solver& solver, bool strict) {
  const KinkArrays& a = arrays_;
  Vector force = gradient_;
  for (Index j = 0; j < design_.size(); ++j) force[j] += 2 * risk_.risk.l2[j] * x_[j];
  for (Index k = row_kinks_; k < count_; ++k) {
    force[parameter_kinks_[k - row_kinks_].j] += a.slope[k] + a.d_slope[k];
  }
  for (const Index j : fixed_) force[j] = 0;
  Vector step = solver(force, by_row(a.d_slope, scratch_), strict);
  for (const Index j : fixed_) step[j] = 0;
  std::copy_n(a.move, row_kinks_ - design_.rows(), a.move + design_.rows());
  for (Index k = row_kinks_; k < count_; ++k) a.move[k] = step[parameter_kinks_[k - row_kinks_].j];
  return step;
}

Barrier::Solver Barrier::solver_by_rows(const double* stiffness, Vector ridge) {
  // Where the penalty is faint, rounding would throw the parameters far along the directions that
  // no row sees. This ridge holds steps to some tens of spreads, and fades with the gap.
  const double reach = std::max(risk_.spread, gap_);
  for (Index j = 0; j < design_.size(); ++j) {
    const double unit = std::pow(risk_.column_size[j], 2) / reach;
    if (risk_.risk.l2[j] < kFaint * unit) ridge[j] += 1e-3 * (gap_ / reach) * unit;
  }
  Vector lag(design_.rows());
  design_.multiply(x_, lag.data());
  for (Index i = 0; i < design_.rows(); ++i) {
    lag[i] -= risk_.kink(row(i), 0).place + (arrays_.above[i] - arrays_.below[i]);
  }
  return [equations = RowEquations(design_, stiffness, ridge, risk_.column_size, row_gram_), lag,
          moves = arrays_.move](View force, const double* loads, bool) {
    return equations.solve(force, loads, lag, moves);
  };
}

Barrier::Solver Barrier::solver_by_parameters(const double* stiffness, Vector ridge, bool strict,
                                              double damping) {
  // Far from the end, a long iteration need not be taken to rounding.
  const bool loose = !strict && NormalEquations::is_iterative(design_);
  const double accuracy = loose ? 1e-3 * std::min(gap_ / risk_.spread, 1.0) : 0;
  Vector allowed(design_.size());
  for (Index j = 0; j < design_.size(); ++j) {
    allowed[j] = std::max(risk_.gradient_noise(j) / 4, accuracy * risk_.column_size[j]);
    if (allowed[j] == 0) allowed[j] = kInfinity;
  }
  return [this, equations = NormalEquations(design_, stiffness, std::move(ridge), damping, single_),
          allowed](View force, const double* loads, bool strict_solve) mutable {
    Vector step = equations.solve(force, loads, allowed, strict_solve, arrays_.move);
    exhausted_solves_ += equations.exhausted;
    return step;
  };
}

bool Barrier::step(bool strict, double damping) {
  const BarrierKernels& kernel = kernels<BarrierKernels>();
  const KinkArrays& a = arrays_;
  Vector ridge = risk_.risk.l2, scratch;
  const bool curved = max_abs(ridge) > 0;
  scale(ridge, 2);
  for (Index k = row_kinks_; k < count_; ++k) {
    ridge[parameter_kinks_[k - row_kinks_].j] += a.stiffness[k];
  }
  for (const Index j : fixed_) ridge[j] = 1e280;
  const double* stiffness = by_row(a.stiffness, scratch);
  const Solver solver = by_rows_
                            ? solver_by_rows(stiffness, std::move(ridge))
                            : solver_by_parameters(stiffness, std::move(ridge), strict, damping);
  // An L2 penalty ties the gradient to the parameters, so both sides must take the same step.
  const auto lengths = [&](const StepSums& sums, double fraction) {
    const double primal = std::min(1.0, fraction / sums.primal_rate),
                 dual = std::min(1.0, fraction / sums.dual_rate), both = std::min(primal, dual);
    return curved ? std::pair{both, both} : std::pair{primal, dual};
  };

  solve(solver, false);
  const StepSums affine =
      for_all_kinks([&](Index begin, Index end) { return kernel.predict(a, begin, end); });
  const auto [p, d] = lengths(affine, 1);
  const double left =
      std::clamp(1 + (p * affine.primal + d * affine.dual + p * d * affine.mixed) / gap_, 0.0, 1.0);
  // Mehrotra's rule. Each kink has two products.
  const double mu = left * left * left * gap_ / (2 * total_share_);
  // The second-order term is that of a full step, and misleads where only a short one is possible.
  const double trust = std::min(1.0, 2 * std::min(p, d));
  parallel_ranges(count_, kKinksPerTask,
                  [&](Index begin, Index end) { kernel.aim(a, begin, end, mu, trust); });

  const Vector step = solve(solver, strict);
  const StepSums sums =
      for_all_kinks([&](Index begin, Index end) { return kernel.correct(a, begin, end); });
  const auto [primal, dual] = lengths(sums, 1 - std::clamp(left, 1e-4, 0.05));
  if (exhausted_solves_ > 16 || !all_finite(step) || !(primal * dual > 0 && mu >= 0)) return false;
  add_scaled(x_, primal, step);
  advance(primal, dual);
  return true;
}

Vector Barrier::point() const {
  Vector x = x_;
  risk_.risk.proximal.project(x);
  return x;
}

Vector Barrier::solution() const {
  Vector x = point();
  for (Index k = row_kinks_; k < count_; ++k) {
    // The product of a miss and the slope's slack tends to zero: which of them does?
    const auto& [j, kink] = parameter_kinks_[k - row_kinks_];
    const double size = risk_.column_size[j];
    const double miss = std::abs(arrays_.above[k] - arrays_.below[k]) * size / risk_.spread;
    const double slack = std::min(arrays_.rise[k], arrays_.room[k]) / size;
    const double slope = gradient_[j] + 2 * risk_.risk.l2[j] * kink.place;
    const bool holds = risk_.risk.proximal.least_slope(j, kink.place, slope) == 0;
    if (holds && kink.place == risk_.risk.proximal.project(j, kink.place) && miss < slack &&
        miss < 1e-3)
      x[j] = kink.place;
  }
  return x;
}

void Barrier::write(Dual& dual) const {
  const Index n = design_.rows();
  for (Index k = 0; k < risk_.kinks.count; ++k) {
    parallel_ranges(n, 8 * kKinksPerTask, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const Kink kink = risk_.kink(row(i), k);
        const double rise = arrays_.rise[k * n + i], room = arrays_.room[k * n + i];
        // From the nearer end, so that an outlier's slope is exactly that end.
        const double width = (kink.right - kink.left) / (rise + room);
        dual.slopes[k * risk_.rows() + row(i)] =
            rise < room ? kink.left + rise * width : kink.right - room * width;
      }
    });
  }
  dual.gradient = gradient_;
}

}  // namespace gdfast
