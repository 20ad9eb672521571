#include "solvers/smooth/row_space.hpp"

#include "kernels/vectors.hpp"
#include "objectives/kernel_space.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/lapack.hpp"
#include "runtime/resize.hpp"

namespace gdfast {
namespace {

// Calls f(row, column, value) for each stored value of X, centred.
template <class F>
void for_each_value(const Risk& risk, F f) {
  const Matrix& X = risk.dataset()->X;
  for (Index line = 0; line < X.lines(); ++line) {
    if (line % 64 == 0) poll_interrupt();
    for_each_in_line(X, line, [&](Index place, double value) {
      const Index j = X.by_rows ? place : line;
      f(X.by_rows ? line : place, j,
        X.sparse() || risk.centre.empty() ? value : value - risk.centre[j]);
    });
  }
}

}  // namespace

RowSpace::RowSpace(const Risk& risk)
    : risk_(risk), penalised_(max_abs(risk.l2) > 0), data_(*risk.dataset()) {
  const Index n = data_.X.rows, d = data_.X.cols;
  const auto root = [&](Index j) { return penalised_ ? std::sqrt(risk.l2[j]) : 1; };
  Vector sizes(d);
  for_each_value(risk,
                 [&](Index, Index j, double x) { sizes[j] = std::max(sizes[j], std::abs(x)); });
  for (Index j = 0; j < d; ++j) {
    (root(j) > 0 ? rotated_ : apart_).push_back(j);
    sizes[j] /= root(j);
  }
  // With the largest first, Householder's method keeps the digits of the small ones (Cox and
  // Higham).
  std::stable_sort(rotated_.begin(), rotated_.end(),
                   [&](Index a, Index b) { return sizes[a] > sizes[b]; });

  const Index m = std::ssize(rotated_);
  rank_ = std::min(m, n);
  const Index width = rank_ + std::ssize(apart_);
  std::vector<Index> place(d);
  for (Index i = 0; i < m; ++i) {
    place[rotated_[i]] = i;
    roots_.push_back(root(rotated_[i]));
  }
  for (Index i = 0; i < std::ssize(apart_); ++i) place[apart_[i]] = -1 - i;
  const auto values = std::make_shared<std::pair<Vector, Dataset>>(Vector(n * width), data_);
  Vector& reduced = values->first;
  resize_interruptibly(reflectors_, n * m);
  for_each_value(risk, [&](Index i, Index j, double x) {
    if (place[j] >= 0) {
      reflectors_[i * m + place[j]] = x / roots_[place[j]];
    } else {
      reduced[i * width + rank_ - 1 - place[j]] = x;
    }
  });
  reflector_scales_ = factorise_lq(reflectors_, n, m);
  for (Index i = 0; i < n; ++i) {
    std::copy_n(&reflectors_[i * m], std::min(i + 1, rank_), &reduced[i * width]);
  }
  // A new feature inherits the rounding errors of those that were still to be rotated at its turn.
  roundings_.resize(rank_);
  double inherited = 0;
  for (Index i = m - 1; i >= 0; --i) {
    const Index j = rotated_[i];
    inherited = std::hypot(
        inherited, sizes[j] + (risk.centre.empty() ? 0 : std::abs(risk.centre[j]) / roots_[i]));
    if (i >= rank_) continue;
    double square = 0;
    for (Index row = i; row < n; ++row) square += std::pow(reduced[row * width + i], 2) / n;
    if (square > 0) roundings_[i] = inherited / std::sqrt(square);
  }
  data_.X = {.rows = n, .cols = width, .values = reduced.data(), .stride = width};
  data_.owner = values;
}

Risk RowSpace::reduced() const {
  Risk risk = rotated_risk(risk_, data_, penalised_ ? rank_ : 0);
  risk.roundings = roundings_;
  return risk;
}

Vector RowSpace::reduce(View x) const {
  const Layout& layout = risk_.layout;
  Vector result;
  for (Index k = 0; k < layout.outputs; ++k) {
    const View row = x.subspan(k * layout.width(), layout.width());
    Vector coef(rotated_.size());
    for (Index i = 0; i < std::ssize(coef); ++i) coef[i] = row[rotated_[i]] * roots_[i];
    apply_lq(reflectors_, reflector_scales_, false, coef);
    result.insert(result.end(), coef.begin(), coef.begin() + rank_);
    for (const Index j : apart_) result.push_back(row[j]);
    if (layout.intercept) result.push_back(row.back());
  }
  return result;
}

Vector RowSpace::restore(View reduced_x) const {
  const Layout& layout = risk_.layout;
  Vector x(layout.size());
  auto next = reduced_x.begin();
  for (Index k = 0; k < layout.outputs; ++k) {
    const Span row = Span(x).subspan(k * layout.width(), layout.width());
    Vector coef(rotated_.size());
    std::copy_n(next, rank_, coef.begin());
    next += rank_;
    apply_lq(reflectors_, reflector_scales_, true, coef);
    for (Index i = 0; i < std::ssize(coef); ++i) row[rotated_[i]] = coef[i] / roots_[i];
    for (const Index j : apart_) row[j] = *next++;
    if (layout.intercept) row.back() = *next++;
  }
  return x;
}

}  // namespace gdfast
