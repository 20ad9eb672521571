#include "solvers/secant_memory.hpp"

#include "kernels/vectors.hpp"

namespace gdfast {

bool SecantMemory::add(const Point& from, const Point& to) {
  spare_.s = to.x;
  spare_.y = to.gradient;
  add_scaled(spare_.s, -1, from.x);
  add_scaled(spare_.y, -1, from.gradient);
  spare_.sy = dot(spare_.s, spare_.y);
  if (!(spare_.sy > 0 && std::isfinite(spare_.sy))) return false;
  pairs_.push_back(std::move(spare_));
  if (std::ssize(pairs_) > capacity_) {
    spare_ = std::move(pairs_.front());
    pairs_.pop_front();
  }
  return true;
}

void SecantMemory::apply(Span v, const std::function<void(Span)>& initial) const {
  Vector shares(pairs_.size());
  for (Index i = std::ssize(pairs_) - 1; i >= 0; --i) {
    shares[i] = dot(pairs_[i].s, v) / pairs_[i].sy;
    add_scaled(v, -shares[i], pairs_[i].y);
  }
  initial(v);
  for (Index i = 0; i < std::ssize(pairs_); ++i) {
    add_scaled(v, shares[i] - dot(pairs_[i].y, v) / pairs_[i].sy, pairs_[i].s);
  }
}

}  // namespace gdfast
