#include "solvers/smooth/factor.hpp"

#include <numeric>

#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/lapack.hpp"

namespace gdfast {
namespace {

// With a unit diagonal, a pivot of this size still has about five correct digits.
constexpr double kWeakPivot = 1e-10;
// Without pivoting a small pivot can hide a smaller one, so the margin is wider.
constexpr double kSafePivot = 1e-7;
// Each round gains at least eight digits of curvature.
constexpr int kRounds = 4;

}  // namespace

Factor::Factor(Vector matrix, Index n, Vector noise)
    : n_(n), rank_(n), diagonal_(n), noise_(std::move(noise)), scaling_(n), order_(n) {
  noise_.resize(n);
  for (Index i = 0; i < n; ++i) {
    diagonal_[i] = matrix[i * n + i];
    const bool curved = diagonal_[i] > kTiny && diagonal_[i] < kInfinity;
    const double root = curved ? std::sqrt(diagonal_[i]) : 0;
    noise_[i] = std::max(noise_[i], kRounding * root);
    // This makes a pivot within a hundred times the noise a weak one.
    scaling_[i] = curved ? 1 / std::max(root, 100 * noise_[i] / std::sqrt(kWeakPivot)) : 0;
    for (Index j = 0; j < i; ++j) {
      double& entry = matrix[i * n + j];
      entry = curved && scaling_[j] > 0 ? entry * scaling_[i] * scaling_[j] : 0;
    }
    matrix[i * n + i] = curved ? std::pow(root * scaling_[i], 2) : 1;
    if (!curved) unresolved_.emplace_back(n)[i] = 1;
  }
  std::iota(order_.begin(), order_.end(), 0);
  factor_ = matrix;
  bool safe = cholesky(factor_, n);
  for (Index i = 0; i < n && safe; ++i) safe = factor_[i * n + i] * factor_[i * n + i] > kSafePivot;
  if (safe) return;

  factor_ = std::move(matrix);
  rank_ = pivoted_cholesky(factor_, n, kWeakPivot, order_);
  // Each weak column, less its regression on the strong ones.
  for (Index i = rank_; i < n; ++i) {
    poll_interrupt();
    Vector shares(&factor_[i * n], &factor_[i * n] + rank_);
    solve_lower_transposed(factor_, n, shares);
    Vector& direction = unresolved_.emplace_back(n);
    direction[order_[i]] = scaling_[order_[i]];
    for (Index j = 0; j < rank_; ++j) direction[order_[j]] = -shares[j] * scaling_[order_[j]];
  }
}

void Factor::solve_strong(Span v) const {
  Vector ordered(rank_);
  for (Index i = 0; i < rank_; ++i) ordered[i] = v[order_[i]] * scaling_[order_[i]];
  solve_cholesky(factor_, n_, ordered);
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
