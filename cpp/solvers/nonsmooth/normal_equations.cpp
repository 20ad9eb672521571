#include "solvers/nonsmooth/normal_equations.hpp"

#include <numeric>

#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"

namespace gdfast {
namespace {

// The largest matrix that is factorised: half a gigabyte, and a second or two. Without an L2
// penalty, conjugate gradients are slower still.
constexpr Index kLargestFactor = 8192;

// From this width the matrix takes most of a step's time. With such pivots, single precision gives
// steps of three digits or more, and later steps make up the rest.
constexpr Index kSingleWidth = 128;
constexpr double kLeastSinglePivot = 1e-3;

}  // namespace

bool NormalEquations::is_wide(const Design& design) {
  return design.size() > std::clamp<Index>(3 * design.rows() / 2, 128, kLargestFactor);
}

bool NormalEquations::is_iterative(const Design& design) {
  return std::min(design.size(), design.rows()) > kLargestFactor;
}

NormalEquations::NormalEquations(const Design& design, const double* weight, Vector ridge,
                                 double damping, bool& single)
    : design_(design), weight_(weight), ridge_(std::move(ridge)) {
  if (is_iterative(design)) {
    factorise_heavy_rows(damping);
    return;
  }
  single =
      single && !design.X.sparse() && design.X.cols >= kSingleWidth && factorise(damping, true);
  if (!single) factorise(damping, false);
  // Damping above the rounding of the matrix leaves nothing for iterations to uncover.
  sound_ = factor_.least_pivot > 1e-9 || damping > kEpsilon;
}

bool NormalEquations::factorise(double damping, bool single) {
  const Index n = design_.size();
  const Vector matrix = design_.gram(weight_, single);
  Vector ridge = ridge_, diagonal(n);
  for (Index j = 0; j < n; ++j) {
    ridge[j] += damping * matrix[j * n + j];
    diagonal[j] = matrix[j * n + j] + ridge[j];
    if (single && !(diagonal[j] > 1e-28 * design_.rows() && diagonal[j] < kInfinity)) return false;
  }
  factor_ = ShiftedCholesky(matrix, diagonal, 0);
  if (single && !(factor_.least_pivot > kLeastSinglePivot)) return false;
  ridge_ = std::move(ridge);
  return true;
}

void NormalEquations::factorise_heavy_rows(double damping) {
  // The factor should cost no more to apply than the matrix does.
  const Index n =
      std::min(kLargestFactor / 4, static_cast<Index>(2 * std::sqrt(design_.X.stored()) + 1));
  std::vector<Index> rows(design_.rows());
  std::iota(rows.begin(), rows.end(), 0);
  const auto heavier = [&](Index a, Index b) { return weight_[a] > weight_[b]; };
  std::nth_element(rows.begin(), rows.begin() + n, rows.end(), heavier);
  rows.resize(n);
  std::sort(rows.begin(), rows.end());
  // Woodbury's identity cancels as many digits as the heavy rows outweigh the diagonal.
  Vector light(weight_, weight_ + design_.rows());
  for (const Index i : rows) light[i] *= 1e-11;
  inverse_diagonal_ = design_.gram_diagonal(light.data());
  add_scaled(ridge_, damping, inverse_diagonal_);
  add_scaled(inverse_diagonal_, 1, ridge_);
  for (double& entry : inverse_diagonal_) entry = entry > 0 ? 1 / entry : 0;

  heavy_rows_ = take_rows({.X = design_.X, .owner = {}}, rows);
  heavy_.emplace(heavy_rows_.X, design_.centre, design_.intercept);
  const Vector matrix = heavy_->row_gram(inverse_diagonal_);
  const double constant = design_.intercept ? inverse_diagonal_.back() : 0;
  Vector diagonal(n);
  for (Index i = 0; i < n; ++i) diagonal[i] = matrix[i * n + i] + constant + 1 / weight_[rows[i]];
  factor_ = ShiftedCholesky(matrix, diagonal, constant);
}

void NormalEquations::precondition(Span x) const {
  if (!heavy_) return factor_.solve(x);
  Vector scaled(x.begin(), x.end()), forces(heavy_->rows());
  multiply_entries(scaled, inverse_diagonal_);
  heavy_->multiply(scaled, forces.data());
  factor_.solve(forces);
  add_scaled(x, -1, heavy_->transposed(forces.data()));
  multiply_entries(x, inverse_diagonal_);
}

Vector NormalEquations::solve(View force, const double* loads, View allowed, bool strict,
                              double* total_moves) {
  Vector b = design_.transposed(loads);
  add_scaled(b, 1, force);
  scale(b, -1);
  if (sound_ && !strict) {
    factor_.solve(b);
    design_.multiply(b, total_moves);
    return b;
  }
  const Index n = design_.size(), patience = heavy_ ? 2000 : 12;
  Vector x(n), direction(n), moves(design_.rows());
  Vector forces(design_.rows());
  // A x is added up from its parts: computed afresh, its rounding would undo the small corrections.
  std::fill_n(total_moves, design_.rows(), 0.0);
  double previous = kInfinity;
  for (Index iteration = 0; iteration < patience; ++iteration) {
    poll_interrupt();
    Vector z = b;
    precondition(z);
    const double energy = dot(z, b);
    scale(direction, energy / previous);
    add_scaled(direction, 1, z);
    previous = energy;
    design_.multiply(direction, moves.data());
    // The curvature is a sum of squares, which keeps the digits that the matrix itself has lost.
    for (Index i = 0; i < design_.rows(); ++i) forces[i] = weight_[i] * moves[i];
    double curvature = dot(forces, moves);
    Vector product = design_.transposed(forces.data());
    for (Index j = 0; j < n; ++j) {
      curvature += ridge_[j] * direction[j] * direction[j];
      product[j] += ridge_[j] * direction[j];
    }
    if (!(energy > 0 && curvature > 0)) break;
    add_scaled(x, energy / curvature, direction);
    add_scaled({total_moves, moves.size()}, energy / curvature, moves);
    add_scaled(b, -energy / curvature, product);
    const auto within = [](double residual, double bound) { return std::abs(residual) <= bound; };
    if (std::equal(b.begin(), b.end(), allowed.begin(), within)) break;
    exhausted |= heavy_ && iteration + 1 == patience;
  }
  return x;
}

}  // namespace gdfast
