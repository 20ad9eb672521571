// Under a weak penalty, a row in the flat zone of a loss like the squared hinge is a wall that the
// Hessian does not show, and a line search gets past such walls one at a time.
#pragma once

#include "objectives/risk.hpp"

namespace gdfast {

inline bool has_flat_zone(const LossTraits& traits) {
  return traits.convex && !traits.quadratic && traits.max_curvature == 2;
}

// Takes whole Newton steps, uphill too, each with all the rows that the last has run into. Returns
// whether they soon led to a lower point, at which the risk's last pass then has its Gram matrix.
bool leap_by_active_sets(Risk& risk, const Point& from, Point& to);

}  // namespace gdfast
