#include "solvers/coordinate/active_set.hpp"

#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"
#include "solvers/coordinate/coordinate_step.hpp"

namespace gdfast {
namespace {

// The first kink or bound that a free parameter meets when it moves this way.
double barrier(const Proximal& part, Index j, double x, bool upwards) {
  const bool kink_ahead = kink_of(part, j) > 0 && (x < 0) == upwards;
  return part.project(j, kink_ahead ? 0 : upwards ? kInfinity : -kInfinity);
}

}  // namespace

void ActiveSet::set_hessian(Vector hessian) {
  hessian_ = std::move(hessian);
  loss_diagonal_.resize(size_);
  for (Index j = 0; j < size_; ++j) loss_diagonal_[j] = diagonal(j);
  factor_.reset(hessian_, size_);
}

void ActiveSet::set_l2(View l2) {
  for (Index j = 0; j < size_; ++j) {
    const double wanted = loss_diagonal_[j] + 2 * l2[first_ + j];
    if (diagonal(j) == wanted) continue;
    hessian_[j * size_ + j] = wanted;
    factor_.reset(hessian_, size_);
  }
}

double ActiveSet::multiply(View v, Span out) const {
  v = v.subspan(first_, size_);
  out = out.subspan(first_, size_);
  double length = 0;
  for (Index j = 0; j < size_; ++j) {
    if (v[j] == 0) continue;
    const double own = out[j] + loss_diagonal_[j] * v[j];
    add_scaled(out.first(j), v[j], row(j));
    add_scaled(out.subspan(j + 1), v[j], row(j).subspan(j + 1));
    out[j] = own;
    length += loss_diagonal_[j] * v[j] * v[j];
  }
  return length;
}

bool ActiveSet::minimise(View x, View gradient, View l2, const Proximal& part, Span z) {
  set_l2(l2);
  x = x.subspan(first_, size_);
  z = z.subspan(first_, size_);
  gradient = gradient.subspan(first_, size_);
  slope_.assign(gradient.begin(), gradient.end());
  decrease_ = 0;
  for (Index round = 0; round < 100 + size_; ++round) {
    // A sweep costs about as much as one update of the factor, and may save several.
    Index changes = sweep(part, z, factor_.members().empty());
    for (Index sweeps = 0; changes > 2 && sweeps < 2 + size_ / 64; ++sweeps) {
      changes = sweep(part, z, true);
    }
    while (!step_on_face(part, z)) continue;
    const double before = decrease_;
    decrease_ = -penalty_change(part, x, z, first_);
    bool optimal = true;
    for (Index j = 0; j < size_; ++j) {
      decrease_ -= 0.5 * (gradient[j] + slope_[j]) * (z[j] - x[j]);
      const Index p = first_ + j;
      optimal &= is_free(part, p, z[j]) || !wants_to_move(part, p, z[j], slope_[j]);
    }
    if (optimal || !(decrease_ > before * (1 + 1e-13))) return true;
  }
  return false;
}

// Over all parameters, or those that are not free. Returns how many became free or ceased to be.
Index ActiveSet::sweep(const Proximal& part, Span z, bool all) {
  if (size_ > 256) poll_interrupt();
  Index changes = 0;
  for (Index j = 0; j < size_; ++j) {
    const Index p = first_ + j;
    if (!all && is_free(part, p, z[j]) && diagonal(j) > kTiny) continue;
    const double best = best_coordinate(part, p, z[j], slope_[j], diagonal(j));
    if (best == z[j]) continue;
    changes += is_free(part, p, best) != is_free(part, p, z[j]);
    add_scaled(slope_, best - z[j], row(j));
    z[j] = best;
  }
  return changes;
}

// Follows the Newton direction of the free parameters, fixing each at the barrier that it meets,
// to the first minimum along that bent path. Returns whether it met none.
bool ActiveSet::step_on_face(const Proximal& part, Span z) {
  if (size_ > 256) poll_interrupt();
  std::vector<char> free(size_);
  for (Index j = 0; j < size_; ++j) {
    free[j] = diagonal(j) > kTiny && is_free(part, first_ + j, z[j]);
  }
  factor_.choose(free);
  const std::vector<Index>& members = factor_.members();
  const Index count = std::ssize(members);
  Vector direction(count), kinks(count), turn(size_);  // turn = H direction
  for (Index a = 0; a < count; ++a) {
    kinks[a] = std::copysign(kink_of(part, first_ + members[a]), z[members[a]]);
    direction[a] = -(slope_[members[a]] + kinks[a]);
  }
  factor_.solve(direction);
  if (!all_finite(direction)) return true;

  struct Stop {
    double time, value;
    Index member;
  };
  std::vector<Stop> stops;
  for (Index a = 0; a < count; ++a) {
    const Index j = members[a];
    add_scaled(turn, direction[a], row(j));
    const double value = barrier(part, first_ + j, z[j], direction[a] > 0);
    const double time = (value - z[j]) / direction[a];
    if (direction[a] != 0 && time <= 1) stops.push_back({time, value, a});
  }
  std::ranges::stable_sort(stops, {}, &Stop::time);

  double now = 0;
  const auto advance = [&](double time) {
    for (Index a = 0; a < count; ++a) {
      const Index j = members[a];
      z[j] = part.project(first_ + j, z[j] + (time - now) * direction[a]);
    }
    add_scaled(slope_, time - now, turn);
    now = time;
  };
  double lowest = 1;  // the time of the minimum along the present leg
  for (const Stop& stop : stops) {
    if (stop.time > lowest) break;
    advance(stop.time);
    z[members[stop.member]] = stop.value;
    add_scaled(turn, -direction[stop.member], row(members[stop.member]));
    direction[stop.member] = 0;
    double fall = 0, curvature = 0;
    for (Index a = 0; a < count; ++a) {
      const Index j = members[a];
      fall -= (slope_[j] + kinks[a]) * direction[a];
      curvature += (turn[j] + factor_.ridge() * diagonal(j) * direction[a]) * direction[a];
    }
    lowest = fall > 0 && curvature > 0 ? std::min(1.0, now + fall / curvature) : now;
  }
  advance(lowest);
  return stops.empty();
}

}  // namespace gdfast
