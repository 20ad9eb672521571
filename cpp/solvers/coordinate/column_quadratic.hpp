// Minimises a quadratic whose Hessian is Z'Z, with an L1 penalty and bounds, by iteration.
#pragma once

#include "runtime/random.hpp"
#include "solvers/coordinate/hessian_root.hpp"

namespace gdfast {

// Coordinate sweeps in random order find which parameters are free. When they slow down, conjugate
// gradients on those parameters take over, until a kink or a bound gets in the way.
class ColumnQuadratic {
 public:
  // The quadratic has the point's gradient there.
  ColumnQuadratic(const Risk& risk, const HessianRoot& root, const Point& from);

  // Stops when the steps have shrunk by `accuracy`, or after reading about `max_work` values.
  void minimise(double accuracy, double max_work);

  const Vector& x() const { return now_.z; }
  double decrease() { return -value(now_); }
  double work() const { return work_; }

 private:
  // Parameters, and Z times their change for each output.
  struct Iterate {
    Vector z, rows;
  };
  // The free parameters, as columns of Z for each output.
  using Face = std::vector<std::vector<Index>>;

  template <class V>
  auto line(V& array, Index k) const {
    return std::span(array).subspan(k * root_.rows(), root_.rows());
  }
  double ridge(Index p) const { return 2 * risk_.l2[p] + root_.shortfall[p]; }
  void count_work(double values);
  void move(Iterate& it, Index k, Index j, double value) const;
  void expect(View rows, Index k, double sign);
  View slopes_of(View rows);
  double value(const Iterate& it);

  double sweep(bool all);
  double sweep_output(Index k, Span slopes, bool all);

  void descend_face(double enough);
  void multiply(const Face& face, View direction, Span rows);
  void multiply_transposed(const Face& face, View rows, Span out);
  void precondition(const Face& face, View residual, Span out) const;

  const Risk& risk_;
  const Layout& layout_ = risk_.layout;
  const Proximal& part_ = risk_.proximal;
  const bool softmax_ = risk_.loss.traits.softmax;
  const HessianRoot& root_;
  const Point& from_;
  Iterate now_;
  // A free intercept follows each step to its own minimum, which is like centring the columns
  // under the curvature. These are each column's mean, and its curvature about that.
  Vector mean_, curvature_;
  Vector expected_, slopes_, lanes_;
  std::vector<Index> order_;
  std::vector<char> awake_;
  Random random_;
  double work_ = 0, polled_ = 0;
};

}  // namespace gdfast
