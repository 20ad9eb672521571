// The second-order model of a risk that a proximal Newton step minimises.
#pragma once

#include "solvers/coordinate/hessian_root.hpp"

namespace gdfast {

struct Proposal {
  Vector x;
  double decrease = 0;  // of the model, with the L1 penalty
  bool exact = false;   // x is the model's minimum
  double sweeps = 0;    // the work, in sweeps over all columns
};

class QuadraticModel {
 public:
  virtual ~QuadraticModel() = default;

  // Fills in the point's value and gradient. With `curved`, the model takes its curvature from this
  // point, damped as in LossBlock. Without, an exact model keeps the old one and measures `reach`.
  virtual void evaluate(Point& point, bool curved, double damping) = 0;

  virtual bool iterative() const = 0;

  // From the last point evaluated. An iterative model stops when its steps have shrunk by
  // `accuracy`, or after `max_sweeps`.
  virtual Proposal minimise(const Point& point, double accuracy, double max_sweeps) = 0;

  // Of the last point evaluated: the part of its value that gross outliers add, and the size of
  // its predictions, as in LossSums.
  double excess = 0, curved_size = 0;
  // The risk is its own model, and rounding has not shown.
  bool faithful = false;
  double reach = 0;  // as in Sums, of the step from the last point to be minimised from
};

// On Gram matrices from the pass, so for rows anywhere; not for CSC.
std::unique_ptr<QuadraticModel> make_gram_model(Risk& risk);

// On gradients and diagonals from the pass, for rows anywhere and any number of features.
std::unique_ptr<QuadraticModel> make_secant_model(Risk& risk);

// On columns, which stand in for the risk's X. It builds in `root`, whose memory the next can
// reuse.
std::unique_ptr<QuadraticModel> make_column_model(Risk& risk, Columns columns, HessianRoot& root);

}  // namespace gdfast
