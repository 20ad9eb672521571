#include "solvers/descent/hessian_sample.hpp"

#include <deque>

#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/lapack.hpp"
#include "solvers/descent/function.hpp"
#include "solvers/smooth/metric.hpp"

namespace gdfast {
namespace {

// Products with the Hessian: exact for a risk, and otherwise differences of gradients.
class Products {
 public:
  Products(Objective& objective, Site& site)
      : objective_(objective), risk_(dynamic_cast<Risk*>(&objective)), site_(site) {
    const auto* function = dynamic_cast<Function*>(&objective);
    const double epsilon = epsilon_of(objective);
    share_ = 2 * (function && function->differenced ? std::cbrt(epsilon) : std::sqrt(epsilon));
  }

  bool exact() const { return risk_ != nullptr; }
  double share() const { return share_; }
  // Their relative error, with a margin.
  double error() const { return risk_ ? 1e-11 : std::min(10 * share_, 0.01); }

  // A direction should be about as long as the site's lengths.
  Vector operator()(View direction) { return risk_ ? multiply(direction) : difference(direction); }

  // The rows of the free variables, one after another.
  Vector rows() {
    const Index n = objective_.size();
    Vector rows(site_.free.size() * n);
    if (risk_) {
      for (Index i = 0; i < std::ssize(site_.free); ++i) rows[i * n + site_.free[i]] = 1;
      return multiply(rows);
    }
    for (Index i = 0; i < std::ssize(site_.free); ++i) {
      const Index j = site_.free[i];
      const Vector row = row_by_difference(j);
      std::copy(row.begin(), row.end(), rows.begin() + i * n);
    }
    return rows;
  }

 private:
  Vector multiply(View directions) {
    return hessian_products(*risk_, {.x = site_.point.x, .damping = -1}, directions);
  }

  Vector difference(View direction, double share = 0) {
    if (share == 0) share = share_;
    for (const double h : {share, -share}) {
      moved_.x = site_.point.x;
      add_scaled(moved_.x, h, direction);
      objective_.proximal.project(moved_.x);
      objective_.update(moved_);
      add_scaled(moved_.gradient, -1, site_.point.gradient);
      scale(moved_.gradient, 1 / h);
      if (all_finite(moved_.gradient)) break;
    }
    return moved_.gradient;
  }

  Vector row_by_difference(Index j) {
    double& length = site_.length[j];
    const double x = site_.point.x[j], h = share_ * length;
    const double above = objective_.proximal.project(j, x + h) - x;
    const double below = objective_.proximal.project(j, x - h) - x;
    const double move = above >= -below ? above : below;
    Vector axis(objective_.size());
    axis[j] = 1;
    Vector row = difference(axis, move);
    // A variable that is tiny by chance, not by nature, may hardly move the gradient.
    const bool lost = std::abs(row[j]) * length * length <= share_ * std::abs(site_.point.value);
    if (!lost || length >= 0.01) return row;
    length = std::clamp(1e3 * length, 1e-9, 1.0);
    return row_by_difference(j);
  }

  Objective& objective_;
  Risk* risk_;
  Site& site_;
  double share_;
  Point moved_;
};

// Fills in the eigenpairs of a matrix whose coordinates refer to `basis`.
void decompose(Vector matrix, const std::vector<Vector>& basis, double error,
               HessianSample& sample) {
  if (!all_finite(matrix)) return;
  const Index m = std::ssize(basis);
  sample.values = symmetric_eigen(matrix, m);
  sample.resolution = error * max_abs(sample.values);
  sample.vectors.assign(m, Vector(sample.unit.size()));
  for (Index i = 0; i < m; ++i) {
    poll_interrupt();
    for (Index k = 0; k < m; ++k) add_scaled(sample.vectors[i], matrix[i * m + k], basis[k]);
  }
}

HessianSample sample_all(Products& products, const Site& site) {
  const Index n = std::ssize(site.slope), m = std::ssize(site.free);
  const Vector rows = products.rows();
  HessianSample sample{site.length, {}, {}, 0, true};
  // Units that make the diagonal constant, so that the variables' own do not matter.
  const auto own = [&](Index i) {
    const Index j = site.free[i];
    return std::abs(rows[i * n + j]) * site.length[j] * site.length[j];
  };
  double largest = 0;
  for (Index i = 0; i < m; ++i) largest = std::max(largest, own(i));
  for (Index i = 0; i < m; ++i) {
    if (own(i) > 1e-30 * largest) {
      sample.unit[site.free[i]] *= std::sqrt(largest / own(i));
    } else {
      sample.idle.push_back(site.free[i]);
    }
  }

  Vector matrix(m * m);
  std::vector<Vector> basis(m, Vector(n));
  for (Index i = 0; i < m; ++i) {
    const Index j = site.free[i];
    basis[i][j] = 1;
    for (Index k = 0; k <= i; ++k) {
      const Index l = site.free[k];
      matrix[i * m + k] = (rows[i * n + l] + rows[k * n + j]) / 2 * sample.unit[j] * sample.unit[l];
    }
  }
  decompose(std::move(matrix), basis, products.error(), sample);
  return sample;
}

// Leaves the part of v outside the basis, of length 1; false if there is next to none.
bool orthonormalise(Span v, const std::vector<Vector>& basis, double error) {
  const double largest = max_abs(v);
  if (!(largest > kTiny)) return false;
  scale(v, 1 / largest);
  const double before = norm(v);
  for (int pass = 0; pass < 2; ++pass) {
    for (const Vector& other : basis) add_scaled(v, -dot(v, other), other);
  }
  const double after = norm(v);
  scale(v, 1 / after);
  return after > std::min(100 * error, 0.02) * before;
}

HessianSample sample_krylov(Products& products, const Site& site, Index budget, View seed) {
  Vector unit = site.unit.empty() ? site.length : site.unit;
  const Index n = std::ssize(unit);
  Vector slope(n), start(n), direction(n);
  for (const Index j : site.free) {
    slope[j] = unit[j] * site.slope[j];
    start[j] = seed[j];
  }
  std::vector<Vector> basis, images;
  std::deque<Vector> waiting{std::move(start), std::move(slope)};
  while (!waiting.empty() && std::ssize(basis) < budget) {
    Vector v = std::move(waiting.front());
    waiting.pop_front();
    if (!orthonormalise(v, basis, products.error())) continue;
    const double largest = max_abs(v);
    for (Index j = 0; j < n; ++j) direction[j] = unit[j] * v[j] / largest;
    const Vector product = products(direction);
    Vector image(n);
    for (const Index j : site.free) image[j] = unit[j] * product[j] * largest;
    waiting.push_back(image);
    basis.push_back(std::move(v));
    images.push_back(std::move(image));
  }

  const Index m = std::ssize(basis);
  Vector matrix(m * m);
  for (Index i = 0; i < m; ++i) {
    poll_interrupt();
    for (Index k = 0; k <= i; ++k) matrix[i * m + k] = dot(basis[i], images[k]);
  }
  HessianSample sample{std::move(unit), {}, {}};
  decompose(std::move(matrix), basis, products.error(), sample);
  return sample;
}

}  // namespace

HessianSample sample_hessian(Objective& objective, Site& site, Index budget, View seed) {
  Products products(objective, site);
  HessianSample sample = std::ssize(site.free) <= budget
                             ? sample_all(products, site)
                             : sample_krylov(products, site, budget, seed);
  sample.probe = products.exact() ? 0 : products.share();
  return sample;
}

}  // namespace gdfast
