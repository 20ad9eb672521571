// The inverse Hessian of limited-memory BFGS.
#pragma once

#include <deque>
#include <functional>

#include "objectives/objective.hpp"

namespace gdfast {

class SecantMemory {
 public:
  // A step s, and the change y of the gradient over it.
  struct Pair {
    Vector s, y;
    double sy = 0;
  };

  explicit SecantMemory(Index capacity) : capacity_(capacity) {}

  // Keeps the pair unless its curvature is not positive; returns whether it did.
  bool add(const Point& from, const Point& to);
  bool add(const Pair& pair);
  void clear() { pairs_.clear(); }
  const std::deque<Pair>& pairs() const { return pairs_; }

  // v <- inv(H) v by the two-loop recursion, where `initial` applies the starting inverse in place.
  void apply(Span v, const std::function<void(Span)>& initial) const;

 private:
  bool keep_spare();

  Index capacity_;
  std::deque<Pair> pairs_;  // oldest first
  Pair spare_;
  mutable Vector shares_;
};

}  // namespace gdfast
