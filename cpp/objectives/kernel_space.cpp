// With Z the centred rows, F = diag(freedom) and Z F Z' = L L', the coefficients F Z' inv(L') u
// give the predictions L u and the penalty |u|^2.
#include "objectives/kernel_space.hpp"

#include "kernels/vectors.hpp"
#include "objectives/memory_rows.hpp"

namespace gdfast {

Risk rotated_risk(const Risk& risk, Dataset data, Index penalised) {
  Layout layout = risk.layout;
  layout.features = data.X.cols;
  Vector l2(layout.size());
  for (Index k = 0; k < layout.outputs; ++k) std::fill_n(&l2[k * layout.width()], penalised, 1);
  return {std::make_shared<MemoryRows>(std::move(data)), risk.loss, layout, std::move(l2)};
}

bool KernelSpace::serves(const Risk& risk) {
  const Index free = std::count(risk.l2.begin(), risk.l2.begin() + risk.layout.features, 0.0);
  // Without a penalty, only a perfect fit shows that nothing was lost.
  return free == 0 || (free == risk.layout.features && risk.loss.traits.quadratic);
}

KernelSpace::KernelSpace(const Risk& risk)
    : risk_(risk),
      design_(risk.dataset()->X, risk.centre, false),
      penalised_(risk.l2[0] > 0),
      freedom_(design_.size(), 1),
      data_(*risk.dataset()) {
  const Index n = design_.rows();
  for (Index j = 0; j < design_.size() && penalised_; ++j) freedom_[j] = 1 / risk.l2[j];
  const auto storage =
      std::make_shared<std::pair<Vector, Dataset>>(design_.row_gram(freedom_), data_);
  Vector& matrix = storage->first;
  for (Index i = 0; i < n; ++i) {
    if (!std::isfinite(matrix[i * n + i])) return;
  }
  factor_ = ShiftedCholesky(matrix, n);
  factor_.write_root(matrix.data());
  data_.X = {.rows = n, .cols = n, .values = matrix.data(), .stride = n};
  data_.owner = storage;
}

Risk KernelSpace::reduced() const {
  return rotated_risk(risk_, data_, penalised_ ? design_.rows() : 0);
}

Vector KernelSpace::reduce(View x) const {
  const Layout& layout = risk_.layout;
  Vector result;
  for (Index k = 0; k < layout.outputs; ++k) {
    const View row = x.subspan(k * layout.width(), layout.width());
    Vector coef(design_.rows());
    if (max_abs(row.first(layout.features)) > 0) design_.multiply(row, coef.data());
    factor_.solve_lower(coef);
    result.insert(result.end(), coef.begin(), coef.end());
    if (layout.intercept) result.push_back(row.back());
  }
  return result;
}

Vector KernelSpace::combine_rows(Vector reduced_coef) const {
  factor_.solve_lower_transposed(reduced_coef);
  Vector coef = design_.transposed(reduced_coef.data());
  multiply_entries(coef, freedom_);
  return coef;
}

Vector KernelSpace::restore(View reduced_x) const {
  const Layout& layout = risk_.layout;
  const Index n = design_.rows();
  Vector x;
  for (Index k = 0; k < layout.outputs; ++k) {
    const View row = reduced_x.subspan(k * (n + layout.intercept), n + layout.intercept);
    Vector wanted(row.begin(), row.begin() + n), coef = combine_rows(wanted);
    // A perfect fit needs one round of refinement to reach rounding.
    if (!penalised_) {
      Vector reached(n);
      design_.multiply(coef, reached.data());
      factor_.solve_lower(reached);
      add_scaled(wanted, -1, reached);
      add_scaled(coef, 1, combine_rows(wanted));
    }
    x.insert(x.end(), coef.begin(), coef.end());
    if (layout.intercept) x.push_back(row.back());
  }
  return x;
}

}  // namespace gdfast
