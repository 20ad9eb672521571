#include "solvers/secant_memory.hpp"

#include "kernels/vectors.hpp"

namespace gdfast {

bool SecantMemory::add(const Point& from, const Point& to) {
  spare_.s = to.x;
  spare_.y = to.gradient;
  add_scaled(spare_.s, -1, from.x);
  add_scaled(spare_.y, -1, from.gradient);
  return keep_spare();
}

bool SecantMemory::add(const Pair& pair) {
  spare_ = pair;
  return keep_spare();
}

bool SecantMemory::keep_spare() {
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
  shares_.clear();
  for (auto pair = pairs_.rbegin(); pair != pairs_.rend(); ++pair) {
    shares_.push_back(dot(pair->s, v) * (1 / pair->sy));
    add_scaled(v, -shares_.back(), pair->y);
  }
  initial(v);
  for (const Pair& pair : pairs_) {
    add_scaled(v, shares_.back() - dot(pair.y, v) * (1 / pair.sy), pair.s);
    shares_.pop_back();
  }
}

}  // namespace gdfast
