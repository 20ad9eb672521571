#include "solvers/secant_memory.hpp"

#include "kernels/vectors.hpp"
#include "solvers/descent/secant_kernels.hpp"

namespace gdfast {
namespace {

GDFAST_INLINE double add_and_dot(Span v, double factor, View a, View b) {
  const Index n = std::ssize(v);
  if (n > kShortVector) {
    return kernels<SecantKernels>().add_and_dot(v.data(), factor, a.data(), b.data(), n);
  }
  double sum = 0;
  for (Index i = 0; i < n; ++i) sum += b[i] * (v[i] += factor * a[i]);
  return sum;
}

}  // namespace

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
  if (pairs_.empty()) return initial(v);
  // Each update of v shares its pass with the next product.
  shares_.clear();
  auto pair = std::prev(pairs_.end());
  double product = dot(pair->s, v);
  for (; pair != pairs_.begin(); --pair) {
    shares_.push_back(product * (1 / pair->sy));
    product = add_and_dot(v, -shares_.back(), pair->y, std::prev(pair)->s);
  }
  double share = product / pair->sy;
  add_scaled(v, -share, pair->y);
  initial(v);
  product = dot(pair->y, v);
  for (; !shares_.empty(); ++pair) {
    product = add_and_dot(v, share - product * (1 / pair->sy), pair->s, std::next(pair)->y);
    share = shares_.back();
    shares_.pop_back();
  }
  add_scaled(v, share - product / pair->sy, pair->s);
}

}  // namespace gdfast
