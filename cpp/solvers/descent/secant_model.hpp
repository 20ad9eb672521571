// The directions of L-BFGS, with a diagonal scaling that is learnt on the way, within bounds.
#pragma once

#include "solvers/secant_memory.hpp"

namespace gdfast {

class SecantModel {
 public:
  SecantModel(const Proximal& proximal, Index memory) : proximal_(proximal), memory_(memory) {}

  // Forgets everything, and starts from this diagonal of the inverse Hessian.
  void restart(Vector diagonal);
  // Restarts from the present diagonal, raised to `least`.
  void widen(View least);
  void learn(const Point& from, const Point& to);
  // Conjugate pairs that span the free variables make the model exact.
  void adopt(const std::vector<SecantMemory::Pair>& pairs);
  bool empty() const { return memory_.pairs().empty(); }

  // Finds a direction, of which a whole step stays within the bounds. Returns the largest step that
  // does so.
  double direct(const Point& point, Vector& direction);

 private:
  // The diagonal in use is the factor times the shape. Used always, the learnt one costs 30% more
  // steps on well-scaled Rosenbrock functions; without it, badly scaled ones take 20 times as many.
  View shape() const { return advantage_ > 1 ? learnt_ : given_; }
  double factor() const { return advantage_ > 1 ? 1 : given_factor_; }
  void rescale();
  void apply(Span v) const;

  void hold(Index j, double move);
  double clamp_move(const Point& point, Index j, double move) const;
  void meet_moves(Vector& direction);
  double keep_within_bounds(const Point& point, Vector& direction);

  const Proximal& proximal_;
  SecantMemory memory_;
  // The diagonal in use is a multiple of the given one or of the learnt one, whichever has been
  // better at predicting the pairs; `advantage_` is a running mean of the log of their ratio.
  Vector given_, learnt_, scratch_;
  double given_factor_ = 1, advantage_ = 0;
  // The variables that go to a bound or stay on it, and their moves.
  std::vector<Index> held_;
  Vector moves_, force_, fallback_;
};

}  // namespace gdfast
