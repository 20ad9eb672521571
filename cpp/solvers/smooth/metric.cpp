#include "solvers/smooth/metric.hpp"

#include "kernels/vectors.hpp"

namespace gdfast {
namespace {

// Of 1, 4 and 16, this took the fewest passes over very wide dense and text problems. Narrower ones
// did better with less.
constexpr double kStandOut = 16;

double inverse_or_zero(double x) { return x > 4 * kTiny ? 1 / x : 0; }

// Centring the features at their curvature-weighted means uncouples them from the intercept.
class DiagonalMetric final : public Metric {
 public:
  DiagonalMetric(const Risk& risk, const Sums& sums, bool with_data, double scale_curvature)
      : layout_(risk.layout), softmax_(risk.loss.traits.softmax), means_(sums.coupling) {
    diagonal = inverse_ = sums.diagonal;
    add_scaled(diagonal, 2, risk.l2);
    for (Index k = 0; k < layout_.outputs; ++k) {
      const Index first = k * layout_.width(), last = first + layout_.features;
      const double per_mass = layout_.intercept ? inverse_or_zero(sums.diagonal[last]) : 0;
      double trace = 0;
      for (Index j = first; j < last; ++j) {
        double& curvature = inverse_[j];
        if (layout_.intercept) {
          means_[j] *= per_mass;
          // A constant column keeps a little, lest its rounding errors become a step.
          curvature = std::max(curvature - means_[j] * sums.coupling[j], 1e-10 * curvature);
        }
        if (risk.l2[j] > 0) trace += curvature / risk.l2[j];
      }
      // Scaling the features apart from their penalty leads out of the span of the rows, where only
      // the penalty curves and progress is slow. So only those are scaled that stand out from the
      // rows' mean eigenvalue.

      const double rows = risk.rows().rows();
      const bool wide = layout_.features > rows;
      const double bulk = wide ? std::min(kStandOut, layout_.features / rows) * trace / rows : 0;
      // Within that span, too, lies the least-norm solution of unpenalised least squares.
      const bool least_norm = risk.loss.traits.quadratic && wide && trace == 0;
      const double common = least_norm ? max_abs(View(inverse_).subspan(first, last - first)) : 0;
      for (Index j = first; j < last; ++j) {
        const double from_data = with_data ? std::max({inverse_[j], bulk * risk.l2[j], common}) : 0;
        inverse_[j] = inverse_or_zero(from_data + 2 * risk.l2[j]);
      }
      if (layout_.intercept) inverse_[last] = per_mass;
    }
    if (layout_.scale) inverse_.back() = inverse_or_zero(sums.diagonal.back() + scale_curvature);
  }

  void apply(Span v) const override {
    if (softmax_) centre_classes(layout_, v);
    for (Index k = 0; k < layout_.outputs; ++k) {
      const Index first = k * layout_.width(), last = first + layout_.features;
      const Span coef = v.subspan(first, layout_.features);
      const View means = layout_.intercept ? View(means_).subspan(first, coef.size()) : View();
      if (layout_.intercept) add_scaled(coef, -v[last], means);
      for (Index j = first; j < last; ++j) v[j] *= inverse_[j];
      if (layout_.intercept) v[last] = v[last] * inverse_[last] - dot(means, coef);
    }
    if (layout_.scale) v.back() *= inverse_.back();
    if (softmax_) centre_classes(layout_, v);
  }

 private:
  Layout layout_;
  bool softmax_;
  Vector means_, inverse_;
};

}  // namespace

double Metric::decrement(View gradient) const {
  Vector step(gradient.begin(), gradient.end());
  apply(step);
  return dot(gradient, step);
}

Request metric_request(View x, Gram gram, double damping) {
  return {.x = x, .diagonal = gram == Gram::none, .gram = gram, .damping = damping};
}

std::unique_ptr<Metric> diagonal_metric(const Risk& risk, const Request& request,
                                        const Sums& sums) {
  return std::make_unique<DiagonalMetric>(risk, sums, true, scale_damping(request));
}

std::unique_ptr<Metric> penalty_metric(const Risk& risk, const Sums& sums) {
  return std::make_unique<DiagonalMetric>(risk, sums, false, 0);
}

void centre_classes(const Layout& layout, Span v) {
  const Index width = layout.width();
  Vector mean(width);
  for (Index k = 0; k < layout.outputs; ++k) {
    add_scaled(mean, 1.0 / layout.outputs, v.subspan(k * width, width));
  }
  for (Index k = 0; k < layout.outputs; ++k) add_scaled(v.subspan(k * width, width), -1, mean);
}

Vector hessian_products(Risk& risk, const Request& request, View directions) {
  Vector products = risk.sum({.x = request.x,
                              .gradient = false,
                              .directions = directions,
                              .damping = request.damping})
                        .products;
  const Index size = risk.size();
  for (Index first = 0; first < std::ssize(products); first += size) {
    for (Index j = 0; j < size; ++j) products[first + j] += 2 * risk.l2[j] * directions[first + j];
    if (risk.layout.scale && request.damping > 0) {
      products[first + size - 1] += scale_damping(request) * directions[first + size - 1];
    }
  }
  return products;
}

}  // namespace gdfast
