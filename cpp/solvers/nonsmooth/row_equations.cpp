#include "solvers/nonsmooth/row_equations.hpp"

#include "kernels/vectors.hpp"
#include "solvers/nonsmooth/quantile.hpp"

namespace gdfast {

// With C = inv(ridge), the changes s of the slopes solve (inv(weight) + A C A') s = loads / weight
// - A C force, and then x = -C (force + A' s).
RowEquations::RowEquations(const Design& design, const double* weight, View ridge, View column_size,
                           RowGram& last)
    : design_(design), weight_(weight), compliance_(design.size()) {
  const Index n = design.rows();
  Vector of_rows, of_columns;
  for (Index i = 0; i < n; ++i) {
    if (weight[i] > 0) of_rows.push_back(1 / weight[i]);
  }
  for (Index j = 0; j < design.size(); ++j) {
    if (ridge[j] > 0) of_columns.push_back(column_size[j] * column_size[j] / ridge[j]);
  }
  // A column with next to no ridge would drown the others. It is limited to a multiple of what
  // the matrix has in half of its directions, which damps its step by the inverse of that multiple.
  // Under 1e11 the damping leaves an imbalance on some raw data.
  const double level = 1 - 0.5 * of_rows.size() / std::max(of_columns.size(), of_rows.size());
  const double typical = (of_rows.empty() ? 0 : select_quantile(of_rows, {}, 0.5)) +
                         (of_columns.empty() ? 0 : select_quantile(of_columns, {}, level));
  for (Index j = 0; j < design.size(); ++j) {
    const double square = column_size[j] * column_size[j];
    compliance_[j] = square > 0 ? std::min(1 / ridge[j], 1e12 * typical / square) : 0;
  }
  const View of_features = View(compliance_).first(design.X.cols);
  if (last.matrix.empty() || !std::ranges::equal(of_features, last.compliance)) {
    last.compliance.assign(of_features.begin(), of_features.end());
    last.matrix = design.row_gram(of_features);
  }
  const double constant = design.intercept ? compliance_.back() : 0;
  Vector diagonal(n);
  for (Index i = 0; i < n; ++i) {
    diagonal[i] = weight[i] > 0 ? last.matrix[i * n + i] + constant + 1 / weight[i] : 0;
  }
  factor_ = ShiftedCholesky(last.matrix, diagonal, constant);
}

Vector RowEquations::solve(View force, const double* loads, View lag, double* moves) const {
  const Index n = design_.rows();
  Vector x(force.begin(), force.end()), mismatch(n);
  multiply_entries(x, compliance_);
  scale(x, -1);
  for (Index i = 0; i < n; ++i) moves[i] = weight_[i] > 0 ? -loads[i] / weight_[i] : 0;
  // The slopes balance throughout. Each round brings A x nearer to the moves that they imply.
  for (int round = 0; round < 3; ++round) {
    design_.multiply(x, mismatch.data());
    add_scaled(mismatch, 1, lag);
    add_scaled(mismatch, -1, {moves, moves + n});
    factor_.solve(mismatch);
    for (Index i = 0; i < n; ++i) moves[i] += weight_[i] > 0 ? mismatch[i] / weight_[i] : 0;
    Vector change = design_.transposed(mismatch.data());
    multiply_entries(change, compliance_);
    add_scaled(x, -1, change);
  }
  return x;
}

}  // namespace gdfast
