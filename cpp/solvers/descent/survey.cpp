#include "solvers/descent/survey.hpp"

#include "kernels/vectors.hpp"

namespace gdfast {
namespace {

constexpr int kMostWalks = 8;
// Distances of a walk, in lengths. The last keeps each variable's sign.
constexpr double kRungs[] = {1e-4, 1e-3, 1e-2, 0.1, 0.4};
// A value that first falls beyond this distance was on a plateau.
constexpr double kNear = 0.05;

// The change of the whole objective over a move, cut at the bounds; NaN if they block it.
double change(Objective& objective, const Point& point, double distance, View direction) {
  Vector x = point.x;
  add_scaled(x, distance, direction);
  objective.proximal.project(x);
  if (x == point.x) return kNaN;
  return (objective.evaluate(x, {}) - point.value) +
         (objective.proximal.value(x) - objective.proximal.value(point.x));
}

struct Walk {
  enum Kind {
    bowl,        // rises on both sides
    cap,         // falls on both sides
    inflection,  // falls on one side, by more than the slope explains
    slope,       // falls on one side, or only far away
    shelf,       // rises on one side, and is flat on the other
    flat,
  } kind = flat;
  double curvature = 0;  // its size, over the distance walked
};

// Goes further and further to both sides, until the values show what lies along the direction.
Walk walk(Objective& objective, const Point& point, View direction, double slope, double noise) {
  Walk walk;
  for (const double t : kRungs) {
    int rises = 0, falls = 0, walls = 0;
    walk = {};
    for (const double side : {t, -t}) {
      const double rise = change(objective, point, side, direction);
      if (!std::isfinite(rise)) {
        ++walls;
        continue;
      }
      walk.curvature += std::abs(rise - side * slope) / (t * t);
      rises += rise > noise;
      falls += rise < -noise - 2 * t * std::abs(slope);
      if (rise < -noise) walk.kind = Walk::slope;
    }
    if (falls > 0) {
      walk.kind = t > kNear ? Walk::slope : falls + walls == 2 ? Walk::cap : Walk::inflection;
      break;
    }
    if (rises + walls == 2) return {Walk::bowl, walk.curvature};
    if (rises > 0 && walk.kind == Walk::flat) walk.kind = Walk::shelf;
  }
  return walk;
}

}  // namespace

double relative_size(View move, View length) {
  double largest = 0;
  for (Index j = 0; j < std::ssize(move); ++j) {
    largest = std::max(largest, std::abs(move[j]) / length[j]);
  }
  return largest;
}

Survey survey(Objective& objective, const Site& site, const HessianSample& sample, double descent) {
  using Shape = Survey::Shape;
  const Point& point = site.point;
  const Index n = std::ssize(point.x), m = std::ssize(sample.values);
  Survey found;
  found.step = found.ray = Vector(n);
  found.complete = sample.complete;
  if (m == 0) {
    found.shape = site.free.empty() ? Shape::minimum : Shape::unknown;
    return found;
  }
  double steepest = 0;
  Vector scaled_x(n), part(n);
  for (const Index j : site.free) {
    scaled_x[j] = point.x[j] / sample.unit[j];
    steepest = std::max(steepest, std::abs(site.slope[j]) * site.length[j]);
  }
  for (Index i = 0; i < m; ++i) {
    for (Index j = 0; j < n; ++j) part[j] = sample.vectors[i][j] * scaled_x[j];
    found.terms += std::abs(sample.values[i]) * dot(part, part);
  }
  // A risk rounds its residuals before it squares them; a function may do worse.
  const double size = std::abs(point.value);
  const double cancelled =
      sample.exact ? std::sqrt(size * found.terms) + kEpsilon * found.terms : found.terms;
  const double noise = 16 * kEpsilon * (size + cancelled);

  // Curvature that is slight beside the rest may be the error of a difference.
  Vector stretches(m);
  std::vector<Vector> directions = sample.vectors;
  double strongest = descent;
  for (Index i = 0; i < m; ++i) {
    for (Index j = 0; j < n; ++j) directions[i][j] *= sample.unit[j];
    stretches[i] = 1 / relative_size(directions[i], site.length);
    scale(directions[i], stretches[i]);
    strongest = std::max(strongest, std::abs(sample.values[i]) * stretches[i] * stretches[i]);
  }
  const double slight = sample.exact ? noise : 1e-4 * strongest + noise;

  Index seen[Walk::flat + 1] = {};
  int walks = 0;
  for (Index i = 0; i < m; ++i) {
    Vector& direction = directions[i];
    const double stretch = stretches[i];
    const double slope = dot(site.slope, direction);
    const bool resolved = std::abs(sample.values[i]) > sample.resolution;
    const bool positive = resolved && sample.values[i] > 0;
    double curvature = std::max(std::abs(sample.values[i]), sample.resolution) * stretch * stretch;

    Walk::Kind kind = positive ? Walk::bowl : resolved ? Walk::cap : Walk::flat;
    const bool untried = i == 0 && descent <= noise && !sample.exact;
    if ((!positive || curvature < slight || untried) && walks++ < kMostWalks) {
      const Walk walked = walk(objective, point, direction, slope, noise);
      kind = walked.kind;
      if (!resolved) curvature = walked.curvature;
      if (kind == Walk::flat && resolved && !positive) kind = Walk::slope;
    }
    if (kind >= Walk::shelf && !positive) curvature = kInfinity;
    ++seen[kind];
    if (curvature == kInfinity || curvature + std::abs(slope) == 0) continue;
    curvature = std::max(curvature, 1e-3 * std::abs(slope));
    add_scaled(found.step, -slope / curvature, direction);
    found.decrease += slope / curvature * slope / 2;
    if (!positive && kind != Walk::bowl && slope != 0) {
      add_scaled(found.ray, slope > 0 ? -1 : 1, direction);
      found.leaving |= kind == Walk::cap && std::abs(slope) > 1e-5 * steepest;
    }
    if (!sample.complete) continue;
    Vector image = sample.vectors[i];
    for (Index j = 0; j < n; ++j) image[j] *= curvature / (stretch * sample.unit[j]);
    found.pairs.push_back({std::move(direction), std::move(image), curvature});
  }

  if (seen[Walk::cap] + seen[Walk::inflection] > 0) {
    found.shape = seen[Walk::cap] + seen[Walk::flat] == m ? Shape::maximum : Shape::saddle;
  } else if (seen[Walk::slope] > 0 || seen[Walk::bowl] == 0) {
    found.shape = Shape::plateau;
  }
  if (seen[Walk::flat] > 0) found.idle = sample.idle;
  return found;
}

bool falls_for_ever(Objective& objective, const Site& site, View ray) {
  const double size = relative_size(ray, site.length);
  if (!(size > 0)) return false;
  double last = 0, first_fall = 0, last_fall = 0;
  for (double t = 0.25; t < 1e30; t *= 16) {
    const double total = change(objective, site.point, t / size, ray), fall = last - total;
    if (!(fall > 0 && fall >= last_fall / 2)) return false;
    if (first_fall == 0) first_fall = fall;
    if (fall > 1e60 * first_fall) break;
    last = total;
    last_fall = fall;
  }
  return true;
}

}  // namespace gdfast
