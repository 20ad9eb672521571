#include "solvers/descent/laggards.hpp"

#include <map>

#include "kernels/vectors.hpp"

namespace gdfast {
namespace {

// The steepest slopes within a band differ by less than 2 to this power.
constexpr int kBandBits = 8;

// The multiple of `move` that reaches the minimum along it, or zero if there is no parabola to see.
double length_to_minimum(Objective& objective, const Site& site, View move) {
  const Point& point = site.point;
  const double slope = dot(site.slope, move);
  for (const double share : {1.0, 1e-3, 1e-6}) {
    Vector x = point.x;
    add_scaled(x, share, move);
    Vector inside = x;
    objective.proximal.project(inside);
    if (x == point.x) break;
    if (inside != x) continue;
    const Point there = objective.at(std::move(x));
    const double later = dot(there.gradient, move), change = there.value - point.value;
    const double misfit = std::abs(change - share * (slope + later) / 2);
    if (!(misfit <= 0.1 * share * (std::abs(slope) + std::abs(later)))) continue;
    // Where the slope has hardly changed, the minimum is far but its distance unknown.
    return share / std::max(1 - later / slope, 1e-9);
  }
  return 0;
}

}  // namespace

Laggards probe_laggards(Objective& objective, const Site& site, View steepest, double fall) {
  const Index n = std::ssize(site.slope);
  const double share = std::min(1e-3, 1e3 * max_abs(site.slope) / max_abs(steepest));
  std::map<int, std::vector<Index>> bands;
  for (const Index j : site.free) {
    if (std::abs(site.slope[j]) > share * steepest[j] && steepest[j] > 1e-150) {
      bands[(std::ilogb(steepest[j]) + 1024) / kBandBits].push_back(j);
    }
  }
  Laggards found{Vector(n), Vector(n)};
  for (const auto& [band, members] : bands) {
    // Curvatures are taken to go with the squares of the steepest slopes.
    double lag = 0;
    for (const Index j : members) lag += std::pow(site.slope[j] / steepest[j], 2);
    const auto inverse = [&](Index j) { return fall / lag / steepest[j] / steepest[j]; };
    Vector move(n);
    for (const Index j : members) move[j] = -inverse(j) * site.slope[j];
    const double length = all_finite(move) ? length_to_minimum(objective, site, move) : 0;
    if (length == 0) continue;
    add_scaled(found.step, length, move);
    found.decrease += length * fall / 2;
    for (const Index j : members) found.inverse_curvature[j] = length * inverse(j);
  }
  return found;
}

}  // namespace gdfast
