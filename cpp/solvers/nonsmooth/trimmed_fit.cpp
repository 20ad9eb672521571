#include "solvers/nonsmooth/trimmed_fit.hpp"

#include <numeric>
#include <tuple>
#include <utility>

#include "algebra/shifted_cholesky.hpp"
#include "kernels/vectors.hpp"
#include "objectives/centring.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"
#include "runtime/random.hpp"
#include "solvers/nonsmooth/distinct_rows.hpp"
#include "solvers/nonsmooth/leverage.hpp"
#include "solvers/nonsmooth/quantile.hpp"

namespace gdfast {
namespace {

// Rows beyond this many scales are outliers; the rest of a normal sample has that deviation.
constexpr double kCutoff = 2.5, kDeviationWithin = 0.9546;

struct Candidate {
  Vector x, residuals;
  double score = kInfinity;
};

Vector absolute(Vector values) {
  for (double& value : values) value = std::abs(value);
  return values;
}

// Rows that are sorted by target.
class Trimmer {
 public:
  Trimmer(const Risk& risk, Dataset data, double floor)
      : data_(std::move(data)),
        design_(data_.X, risk.centre, risk.layout.intercept),
        n_(design_.rows()),
        p_(design_.size()),
        weights_(data_.weight, data_.weight + n_),
        floor_(floor) {}

  Vector search() const {
    std::vector<Candidate> pool = starts();
    // Two steps tell a good start from a bad one, and only the best go on.
    for (const auto& [steps, survivors] : {std::pair{2, 5}, std::pair{6, 1}}) {
      parallel_for(std::ssize(pool), [&, steps = steps](Index k) {
        for (int step = 0; step < steps; ++step) refit(pool[k], half_width(pool[k]));
        pool[k].score = score(pool[k]);
      });
      std::stable_sort(pool.begin(), pool.end(),
                       [](const auto& a, const auto& b) { return a.score < b.score; });
      pool.resize(survivors);
    }
    return pool[0].x;
  }

  // Refits the rows within the cutoff until the fit settles. Returns it and their scale.
  std::pair<Vector, double> settle(Vector x) const {
    Candidate fit = at(std::move(x));
    // A trimmed fit leaves too small residuals in a small sample (Rousseeuw and Leroy, 1987).
    const double factor = kCutoff * (1 + 5.0 / (n_ - p_)) / kNormalQuartile;
    double cutoff = 0;
    for (int step = 0; step < 12; ++step) {
      cutoff = factor * half_width(fit);
      Vector change = fit.residuals;
      refit(fit, cutoff);
      add_scaled(change, -1, fit.residuals);
      if (max_abs(change) < 0.01 * cutoff) break;
    }
    double squares = 0, weight = 0, count = 0;
    for (Index i = 0; i < n_; ++i) {
      const double z = fit.residuals[i] / cutoff;
      if (!(std::abs(z) <= 1)) continue;
      squares += weights_[i] * z * z;
      weight += weights_[i];
      count += 1;
    }
    const double variance = squares / weight * count / std::max<double>(count - p_, 1);
    return {fit.x, std::fmax(cutoff * std::sqrt(variance) / kDeviationWithin, floor_)};
  }

 private:
  Candidate at(Vector x) const {
    Candidate fit{std::move(x), Vector(n_)};
    design_.multiply(fit.x, fit.residuals.data());
    for (Index i = 0; i < n_; ++i) fit.residuals[i] = data_.y[i] - fit.residuals[i];
    return fit;
  }

  double quantile(Vector values, double level) const {
    return quantile_of(std::move(values), weights_, level);
  }

  // The miss within which half of the rows lie, beyond those that any fit can pass through.
  double half_width(const Candidate& fit) const {
    return std::fmax(quantile(absolute(fit.residuals), 0.5 + 0.5 * p_ / n_), floor_);
  }

  // The log of the product of two trimmed deviations. The half lets nearly half of the rows be
  // outliers. The two thirds keep a tight cluster of them from making up most of that half.
  double score(const Candidate& fit) const {
    double sum = 0;
    for (const double share : {0.5, 0.67}) {
      const double level = share + (1 - share) * p_ / n_;
      const double width = std::fmax(quantile(absolute(fit.residuals), level), floor_);
      double squares = 0.01;
      for (Index i = 0; i < n_; ++i) {
        const double z = fit.residuals[i] / width;
        squares += z * z <= 1 ? weights_[i] * z * z / total_ : 0;
      }
      sum += std::log(width * std::sqrt(squares));
    }
    return std::isnan(sum) ? kInfinity : sum;
  }

  // Weighted least squares, as a step from the candidate.
  void solve(Candidate& fit, Vector weights) const {
    poll_interrupt();
    Vector gram = design_.gram(weights.data());
    for (Index j = 0; j < p_; ++j) gram[j * p_ + j] *= 1 + 1e-13;
    for (Index i = 0; i < n_; ++i) weights[i] *= fit.residuals[i];
    Vector step = design_.transposed(weights.data());
    ShiftedCholesky(gram, p_).solve(step);
    add_scaled(step, 1, fit.x);
    if (all_finite(step)) fit = at(std::move(step));
  }

  // The rows beyond the cutoff keep a faint pull, like the absolute loss's. It alone decides the
  // coefficient of a group whose rows are all beyond.
  void refit(Candidate& fit, double cutoff) const {
    Vector weights = weights_;
    for (Index i = 0; i < n_; ++i) {
      const double z = std::abs(fit.residuals[i]) / cutoff;
      weights[i] *= z <= 1 + 1e-9 ? 1 : 1e-6 / z;
    }
    solve(fit, std::move(weights));
  }

  std::vector<Candidate> starts() const {
    const Vector y(data_.y, data_.y + n_);
    Vector x(p_);
    if (design_.intercept) x.back() = quantile(y, 0.5);
    const Candidate constant = at(x);
    Candidate squares = constant;
    solve(squares, weights_);
    // Reweighted least squares comes near the fit of the absolute loss.
    Candidate median = constant;
    for (int step = 0; step < 8; ++step) {
      const double width = half_width(median) / 4;
      Vector weights = weights_;
      for (Index i = 0; i < n_; ++i)
        weights[i] /= std::max(std::abs(median.residuals[i]) / width, 1.0);
      solve(median, std::move(weights));
    }
    std::vector<Candidate> pool{constant, median};

    // Outliers that lie together are at one end of some ordering, and the other half is clean.
    Vector fitted = y;
    add_scaled(fitted, -1, squares.residuals);
    for (const Vector& key :
         {y, fitted, squares.residuals, root_leverages(design_, design_, weights_.data())}) {
      const double middle = quantile(key, 0.5);
      for (const double side : {-1.0, 1.0}) {
        Vector weights = weights_;
        for (Index i = 0; i < n_; ++i) weights[i] *= side * (key[i] - middle) >= 0;
        solve(pool.emplace_back(constant), std::move(weights));
      }
    }
    // Enough random sets of p rows that one is clean, but for a chance of 1e-3, with 35% outliers.
    // With many parameters no affordable number is.
    const double draws = 7 / std::pow(0.65, p_);
    Random random;
    for (Index k = 0; draws < 2000 && k < std::min(draws, 64.0); ++k) {
      Vector weights(n_);
      for (Index taken = 0; taken < p_;) taken += std::exchange(weights[random.below(n_)], 1) == 0;
      solve(pool.emplace_back(constant), std::move(weights));
    }
    return pool;
  }

  const Dataset data_;
  const Design design_;
  const Index n_, p_;
  const Vector weights_;
  const double floor_, total_ = std::reduce(weights_.begin(), weights_.end());
};

// A scale for exact fits: far below the targets' spread, and above their rounding.
double least_scale(const Dataset& data) {
  Vector y(data.y, data.y + data.X.rows);
  const double median = y[y.size() / 2];
  for (double& value : y) value -= median;
  y = absolute(std::move(y));
  const double floor = 1e-10 * quantile_of(y, {}, 0.5) + 1e-14 * std::abs(median);
  std::erase(y, 0.0);
  return floor > 0 ? floor : 1e-12 * (y.empty() ? 1 : *std::min_element(y.begin(), y.end()));
}

}  // namespace

std::pair<Vector, double> trimmed_fit(const Risk& given_risk, Index least_rows) {
  const Risk risk = with_centred_columns(given_risk);
  const Index p = risk.size();
  // The scale is then known to half a per cent.
  const Dataset data = distinct_rows(risk, 25'000);
  const Index n = data.X.rows, searched = 400 + 10 * p;
  if (n <= std::max(p, least_rows)) return {};
  const double floor = least_scale(data);
  std::vector<Index> rows(std::min(n, searched));
  for (Index i = 0; i < std::ssize(rows); ++i) rows[i] = (2 * i + 1) * n / (2 * std::ssize(rows));
  const Trimmer few(risk, take_rows(data, rows), floor);
  auto [x, scale] = few.settle(few.search());
  if (n > searched) std::tie(x, scale) = Trimmer(risk, data, floor).settle(x);
  // The user's intercept is rounded at the size of the columns' means.
  for (Index j = 0; j < std::ssize(risk.centre); ++j) {
    scale = std::max(scale, 16 * kEpsilon * std::abs(risk.centre[j] * x[j]));
  }
  risk.to_user(x);
  return {x, scale};
}

}  // namespace gdfast
