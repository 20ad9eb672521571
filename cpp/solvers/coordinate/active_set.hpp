// Minimises a dense quadratic with an L1 penalty and bounds, exactly, however ill-conditioned.
#pragma once

#include "algebra/updated_cholesky.hpp"
#include "objectives/proximal.hpp"

namespace gdfast {

// Coordinate sweeps find which parameters are free, and Newton steps on those finish the job. The
// factor is kept between calls, so a sequence of nearby problems costs a few updates each.
class ActiveSet {
 public:
  // It stands for `size` parameters of a longer vector, from `first` on.
  ActiveSet(Index first, Index size) : first_(first), size_(size) {}

  // Takes the whole symmetric Hessian of the loss.
  void set_hessian(Vector hessian);

  // Moves z from x to the minimum; returns whether it got there. `gradient` includes `l2`'s part.
  bool minimise(View x, View gradient, View l2, const Proximal& part, Span z);

  double decrease() const { return decrease_; }
  double least_pivot() const { return factor_.least_pivot(); }
  // Adds the loss's Hessian times v to out; returns sum(diagonal v^2).
  double multiply(View v, Span out) const;

 private:
  View row(Index j) const { return View(hessian_).subspan(j * size_, size_); }
  double diagonal(Index j) const { return hessian_[j * size_ + j]; }
  void set_l2(View l2);
  Index sweep(const Proximal& part, Span z, bool all);
  bool step_on_face(const Proximal& part, Span z);

  Index first_, size_;
  Vector hessian_, loss_diagonal_;  // the first includes the L2 penalty
  Vector slope_;                    // the quadratic's gradient at z
  double decrease_ = 0;
  UpdatedCholesky factor_;
};

}  // namespace gdfast
