#include "solvers/coordinate/hessian_root.hpp"

#include <numeric>

#include "kernels/vectors.hpp"
#include "runtime/random.hpp"

namespace gdfast {

void HessianRoot::build(const ColumnPass& pass, double lightness) {
  features_ = pass.risk.layout.features;
  choose_rows(pass, lightness);
  copy_columns(pass);
  sum_columns(pass);
}

// A light row is kept with a probability in proportion to its curvature, and weighted to match.
void HessianRoot::choose_rows(const ColumnPass& pass, double lightness) {
  const Layout& layout = pass.risk.layout;
  const Index n = pass.columns.X.rows, classes = pass.risk.loss.traits.softmax ? layout.outputs : 0;
  Vector largest(pass.curvature.begin(), pass.curvature.begin() + n);
  for (Index k = 1; k < classes; ++k) {
    for (Index i = 0; i < n; ++i) largest[i] = std::max(largest[i], pass.curvature[k * n + i]);
  }
  const bool sparse = pass.columns.X.sparse();
  const double light = sparse ? lightness * std::reduce(largest.begin(), largest.end()) / n : 0;
  roots_.resize(n);
  kept_.resize(n);
  Random random;
  Index count = 0;
  for (Index i = 0; i < n; ++i) {
    const bool chosen = largest[i] > random.uniform() * light;
    roots_[i] = std::sqrt(std::max(largest[i], light)) * chosen;
    kept_[count] = i;
    count += chosen || !sparse;
  }
  kept_.resize(count);

  extra_values_.clear();
  for (Index i = 0; i < count && layout.intercept; ++i) extra_values_.push_back(roots_[kept_[i]]);
  for (Index i = 0; i < count && layout.scale; ++i) {
    extra_values_.push_back(roots_[kept_[i]] * pass.lever[kept_[i]]);
  }
  extra_ = {.rows = count, .by_rows = false, .values = extra_values_.data(), .stride = count};
  probability.resize(classes * count);
  curvature.resize(classes * count);
  weight.resize(classes ? count : 0);
  for (Index k = 0; k < classes; ++k) {
    for (Index i = 0; i < count; ++i) {
      const Index row = kept_[i];
      const double inverse = largest[row] > 1e-200 ? 1 / largest[row] : 0;
      probability[k * count + i] = pass.lever[k * n + row];
      curvature[k * count + i] = pass.curvature[k * n + row] * inverse;
      weight[i] = pass.weight[row] * inverse;
    }
  }
}

void HessianRoot::copy_columns(const ColumnPass& pass) {
  const Columns& columns = pass.columns;
  const Matrix& X = columns.X;
  const Layout& layout = pass.risk.layout;
  units_.assign(features_, 0.0);
  for (Index j = 0; j < features_; ++j) {
    for (Index k = 0; k < layout.outputs; ++k)
      units_[j] += pass.sums.diagonal[k * layout.width() + j];
    units_[j] = std::sqrt(units_[j]) + kTiny;
  }
  Z_ = X;
  Z_.rows = std::ssize(kept_);
  Z_.single = true;
  Z_.stride = round_up(X.rows, 16);

  float* out = values_.reserve<float>(X.sparse() ? pass.stored : Z_.stride * features_);
  Z_.values = out;
  if (!X.sparse()) {
    return pass.for_each_column([&](Index j) {
      lines_.narrow(X, columns.lines[j], pass.centre(j), 1 / units_[j], roots_.data(),
                    out + j * Z_.stride);
    });
  }
  visit_sparse(X, [&]<class I>(const auto* values, const I* indices, const I* starts) {
    I* new_indices = indices_.reserve<I>(pass.stored);
    I* new_starts = starts_.reserve<I>(2 * features_ + 1);
    I* places = places_.reserve<I>(X.rows);
    Z_.indices = new_indices;
    Z_.starts = new_starts;
    std::fill_n(places, X.rows, -1);
    for (Index i = 0; i < rows(); ++i) places[kept_[i]] = static_cast<I>(i);
    new_starts[0] = 0;
    for (Index j = 0; j < features_; ++j) {
      new_starts[2 * j + 2] = new_starts[2 * j] + static_cast<I>(columns.length(j));
    }
    pass.for_each_column([&](Index j) {
      // First the places of the entries to keep, sifted without branches.
      I end = new_starts[2 * j];
      for (I p = starts[columns.lines[j]], last = starts[columns.lines[j] + 1]; p < last; ++p) {
        new_indices[end] = p;
        end += places[indices[p]] >= 0;
      }
      const double factor = 1 / units_[j];
      for (I q = new_starts[2 * j]; q < end; ++q) {
        const I p = new_indices[q];
        out[q] = static_cast<float>(values[p] * roots_[indices[p]] * factor);
        new_indices[q] = places[indices[p]];
      }
      new_starts[2 * j + 1] = end;
    });
  });
}

void HessianRoot::sum_columns(const ColumnPass& pass) {
  const Layout& layout = pass.risk.layout;
  const Index width = layout.width(), n = rows();
  diagonal.resize(layout.size());
  coupling.resize(layout.size());
  shortfall.assign(layout.size(), 0.0);
  const Vector ones(curvature.empty() ? n : 0, 1.0);
  Vector pull(n);  // the intercept's column times the curvature
  for (Index k = 0; k < layout.outputs; ++k) {
    const double* shares = curvature.empty() ? ones.data() : curvature.data() + k * n;
    for (Index i = 0; i < n && layout.intercept; ++i) pull[i] = shares[i] * extra_values_[i];
    pass.for_each_column([&](Index j) {
      const Index p = k * width + j;
      const LineSums sums = lines_.sums(Z_, Z_.sparse() ? 2 * j : j, 0, pull.data(), shares);
      coupling[p] = sums.linear * units_[j];
      diagonal[p] = sums.square * units_[j] * units_[j];
      shortfall[p] = std::max(0.9 * pass.sums.diagonal[p] - diagonal[p], 0.0);
    });
    for (Index j = features_; j < width + layout.scale; ++j) {
      const LineSums sums = lines_.sums(extra_, j - features_, 0, pull.data(), shares);
      coupling[k * width + j] = j < width ? 0 : sums.linear;
      diagonal[k * width + j] = sums.square;
    }
  }
  stored_ = n + 1;
  for (Index j = 0; j < features_; ++j) stored_ += length(j) + 1;
}

double HessianRoot::dot(Index j, const double* v) const {
  if (j >= features_) return lines_.dot(extra_, j - features_, 0, v);
  return units_[j] * lines_.dot(Z_, Z_.sparse() ? 2 * j : j, 0, v);
}

void HessianRoot::add(Index j, double factor, const double* weights, double* out) const {
  if (j >= features_) return lines_.add(extra_, j - features_, 0, factor, weights, out);
  lines_.add(Z_, Z_.sparse() ? 2 * j : j, 0, factor * units_[j], weights, out);
}

}  // namespace gdfast
