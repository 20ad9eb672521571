// Models of a risk's Hessian, penalty included, that can be inverted cheaply.
#pragma once

#include <memory>

#include "objectives/risk.hpp"

namespace gdfast {

class Metric {
 public:
  virtual ~Metric() = default;

  // v <- inv(H) v. Directions in which the risk is flat get no step.
  virtual void apply(Span v) const = 0;

  // g' inv(H) g: twice the decrease that the model predicts.
  double decrement(View gradient) const;

  // An estimate, for H with a unit diagonal; zero if the model cannot tell.
  virtual double least_eigenvalue() const { return 0; }

  Vector diagonal;  // of H; empty if the model has none
  // A basis of the directions without curvature, as far as the model has looked.
  std::vector<Vector> flat;
  // False if the model met directions whose curvature it could not resolve.
  bool complete = true;
};

// Keeps the risk's curvature positive wherever it has a slope, and is too small to matter
// elsewhere.
inline constexpr double kLeastDamping = 1e-9;

// The request for the pass at x that gives the sums for a metric; Gram::none is for a diagonal one.
Request metric_request(View x, Gram gram, double damping = kLeastDamping);

// The Hessian's diagonal, after the coupling of features and intercepts is solved for exactly.
std::unique_ptr<Metric> diagonal_metric(const Risk& risk, const Request& request, const Sums& sums);

// The same with the penalty as the features' only curvature, so it never overstates the Hessian.
std::unique_ptr<Metric> penalty_metric(const Risk& risk, const Sums& sums);

// A factorisation of the Gram matrices: the Hessian itself, unless they are pooled over softmax
// classes. With `refine`, more passes resolve directions that the Gram matrix has lost to rounding;
// they overwrite the risk's last sums. Null if the sums are in single precision and that is too
// little.
std::unique_ptr<Metric> cholesky_metric(Risk& risk, const Request& request, const Sums& sums,
                                        bool refine);

// Softmax is unchanged by adding one vector to all classes; this removes that part of v.
void centre_classes(const Layout& layout, Span v);

// The Hessian of the penalised risk at request.x, times each of the directions.
Vector hessian_products(Risk& risk, const Request& request, View directions);

// A fitted scale has no curvature of its own when all rows are outliers, so damping gives it some.
inline double scale_damping(const Request& request) { return request.damping / request.x.back(); }

}  // namespace gdfast
