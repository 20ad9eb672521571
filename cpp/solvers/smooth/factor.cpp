#include "solvers/smooth/factor.hpp"

#include "data/columns.hpp"
#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/lapack.hpp"
#include "runtime/random.hpp"

namespace gdfast {
namespace {

// With a unit diagonal, a pivot of this size still has about five correct digits.
constexpr double kWeakPivot = 1e-10;
// Without pivoting a small pivot can hide a smaller one, so the margin is wider.
constexpr double kSafePivot = 1e-7;
// Each round gains at least eight digits of curvature.
constexpr int kRounds = 4;

}  // namespace

Factor::Factor(View matrix, Index n, Index stride, Vector diagonal, Vector noise, bool rough)
    : n_(n),
      rank_(n),
      diagonal_(std::move(diagonal)),
      noise_(std::move(noise)),
      scaling_(n),
      order_(first_indices(n)) {
  Vector unit_diagonal(n, 1);
  for (Index i = 0; i < n; ++i) {
    const bool curved = diagonal_[i] > kTiny && diagonal_[i] < kInfinity;
    const double root = curved ? std::sqrt(diagonal_[i]) : 0;
    noise_[i] = std::max(noise_[i], kRounding * root);
    if (!curved) {
      unresolved_.emplace_back(n)[i] = 1;
      continue;
    }
    // This makes a pivot within a hundred times the noise a weak one.
    scaling_[i] = 1 / std::max(root, 100 * noise_[i] / std::sqrt(kWeakPivot));
    unit_diagonal[i] = std::pow(root * scaling_[i], 2);
  }
  const auto entry = [&](Index i, Index j) {
    if (i == j) return unit_diagonal[i];
    return scaling_[i] > 0 && scaling_[j] > 0 ? matrix[i * stride + j] * scaling_[i] * scaling_[j]
                                              : 0;
  };
  sound_ = factor_.factorise(n, entry) && factor_.least_pivot() > kSafePivot;
  if (sound_ || rough) return;

  Vector pivoted(n * n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) pivoted[i * n + j] = entry(i, j);
  }
  rank_ = pivoted_cholesky(pivoted, n, kWeakPivot, order_);
  factor_.assign(rank_, [&](Index i, Index j) { return pivoted[i * n + j]; });
  // Each weak column, less its regression on the strong ones.
  for (Index i = rank_; i < n; ++i) {
    poll_interrupt();
    const Span shares(&pivoted[i * n], rank_);
    factor_.solve_lower_transposed(shares);
    Vector& direction = unresolved_.emplace_back(n);
    direction[order_[i]] = scaling_[order_[i]];
    for (Index j = 0; j < rank_; ++j) direction[order_[j]] = -shares[j] * scaling_[order_[j]];
  }
}

// Inverse iteration. Two rounds come within a small factor of an eigenvalue far below the rest.
double Factor::least_eigenvalue() const {
  if (!sound_) return 0;
  Random random;
  Vector v(n_);
  for (double& entry : v) entry = random.uniform() - 0.5;
  factor_.solve(v);
  const double before = norm(v);
  factor_.solve(v);
  return before / norm(v);
}

void Factor::solve_strong(Span v) const {
  Vector ordered(rank_);
  for (Index i = 0; i < rank_; ++i) ordered[i] = v[order_[i]] * scaling_[order_[i]];
  factor_.solve(ordered);
  for (Index i = 0; i < n_; ++i) v[order_[i]] = i < rank_ ? ordered[i] * scaling_[order_[i]] : 0;
}

void Factor::solve(Span v) const {
  Vector shares(resolved_.size());
  for (Index i = 0; i < std::ssize(shares); ++i) shares[i] = dot(resolved_[i], v);
  solve_strong(v);
  for (Index i = 0; i < std::ssize(shares); ++i) add_scaled(v, shares[i], resolved_[i]);
}

// Gram-Schmidt in the inner product of H.
void Factor::resolve(const std::function<Vector(View)>& multiply) {
  std::vector<Vector> open, flat;
  for (Vector& v : unresolved_) {
    bool curved = false;
    for (Index j = 0; j < n_; ++j) curved |= v[j] != 0 && scaling_[j] > 0;
    (curved ? open : flat).push_back(std::move(v));
  }
  for (int round = 0; round < kRounds && !open.empty(); ++round) {
    Vector directions;
    for (const Vector& v : open) directions.insert(directions.end(), v.begin(), v.end());
    const Vector products = multiply(directions);
    std::vector<Vector> deferred;
    for (Index i = 0; i < std::ssize(open); ++i) {
      poll_interrupt();
      Vector& v = open[i];
      const View product = View(products).subspan(i * n_, n_);
      double rounding = 0;
      for (Index j = 0; j < n_; ++j) rounding += std::abs(v[j]) * noise_[j];
      const double before = dot(v, product);
      Vector known(product.begin(), product.end());
      solve(known);
      add_scaled(v, -1, known);
      const double after = dot(v, product);
      if (before <= rounding * rounding) {
        flat.push_back(std::move(v));
      } else if (after > std::max(1e-8 * before, rounding * std::sqrt(before))) {
        scale(v, 1 / std::sqrt(after));
        resolved_.push_back(std::move(v));
      } else {
        deferred.push_back(std::move(v));
      }
    }
    open = std::move(deferred);
  }
  unresolved_ = std::move(flat);
  for (Vector& v : open) unresolved_.push_back(std::move(v));
}

}  // namespace gdfast
