#include "solvers/descent/survey.hpp"

#include <array>

#include "kernels/vectors.hpp"
#include "solvers/descent/function.hpp"

namespace gdfast {
namespace {

using Shape = Survey::Shape;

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
  double distance = 0;
};

// An eigenvector, scaled to one length, with the slope and the size of the curvature along it.
struct Line {
  Vector direction;
  double stretch = 0, slope = 0, curvature = 0;
  bool resolved = false, positive = false;
  Walk::Kind kind = Walk::flat;
};

std::vector<Line> lines_of(const Site& site, const HessianSample& sample) {
  std::vector<Line> lines;
  for (Index i = 0; i < std::ssize(sample.values); ++i) {
    Line& line = lines.emplace_back(Line{sample.vectors[i]});
    for (Index j = 0; j < std::ssize(sample.unit); ++j) line.direction[j] *= sample.unit[j];
    line.stretch = 1 / relative_size(line.direction, site.length);
    scale(line.direction, line.stretch);
    line.slope = dot(site.slope, line.direction);
    const double size = std::abs(sample.values[i]);
    line.curvature = std::max(size, sample.resolution) * line.stretch * line.stretch;
    line.resolved = size > sample.resolution;
    line.positive = line.resolved && sample.values[i] > 0;
    line.kind = line.positive ? Walk::bowl : line.resolved ? Walk::cap : Walk::flat;
  }
  return lines;
}

double terms_of(const Site& site, const HessianSample& sample) {
  const Index n = std::ssize(sample.unit);
  Vector scaled_x(n), part(n);
  for (const Index j : site.free) scaled_x[j] = site.point.x[j] / sample.unit[j];
  double terms = 0;
  for (Index i = 0; i < std::ssize(sample.values); ++i) {
    for (Index j = 0; j < n; ++j) part[j] = sample.vectors[i][j] * scaled_x[j];
    terms += std::abs(sample.values[i]) * dot(part, part);
  }
  return terms;
}

// A jump of the gradient passes for a huge curvature, but further out the values do not bear it
// out.
bool is_kink(Objective& objective, const Point& point, const Line& line, double t, double noise) {
  const double expected = line.curvature * t * t / 2;
  if (expected < 8 * noise || t > kNear) return false;
  return std::ranges::all_of(std::array{t, -t}, [&](double side) {
    const double rise = change(objective, point, side, line.direction) - side * line.slope;
    return std::abs(rise) < expected / 4;
  });
}

// Goes further and further to both sides, until the values show what lies along the direction.
Walk walk(Objective& objective, const Point& point, const Line& line, double noise) {
  const double slope = line.slope;
  Walk walk;
  for (const double t : kRungs) {
    int rises = 0, falls = 0, walls = 0;
    walk = {};
    for (const double side : {t, -t}) {
      const double rise = change(objective, point, side, line.direction);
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
    if (rises + walls == 2) return {Walk::bowl, walk.curvature, t};
    if (rises > 0 && walk.kind == Walk::flat) walk.kind = Walk::shelf;
  }
  return walk;
}

void revise(Line& line, const Walk& walked) {
  const bool unconfirmed = walked.kind == Walk::flat && line.kind == Walk::cap;
  line.kind = unconfirmed ? Walk::slope : walked.kind;
  if (!line.resolved) line.curvature = walked.curvature;
  if (line.kind != Walk::bowl) return;
  // The bottom of a bowl lies within it, whatever an inexact slope says.
  line.curvature = std::max(line.curvature, std::abs(line.slope) / walked.distance);
}

void add_up(std::vector<Line>& lines, const Site& site, const HessianSample& sample,
            Survey& found) {
  double steepest = 0;
  for (const Line& line : lines) steepest = std::max(steepest, std::abs(line.slope));
  Index seen[Walk::flat + 1] = {};
  for (Index i = 0; i < std::ssize(lines); ++i) {
    auto& [direction, stretch, slope, curvature, resolved, positive, kind] = lines[i];
    ++seen[kind];
    found.delicate |= kind == Walk::bowl && sample.values[i] < 30 * sample.resolution;
    curvature = std::max(curvature, 1e-3 * std::abs(slope));
    if ((kind >= Walk::shelf && !positive) || curvature == 0) continue;
    const double decrease = slope / curvature * slope / 2;
    const bool valley = kind == Walk::bowl && !resolved;
    if (valley && decrease <= kEpsilon * std::abs(site.point.value)) slope = 0;
    add_scaled(found.step, -slope / curvature, direction);
    if (!valley) add_scaled(found.firm_step, -slope / curvature, direction);
    found.decrease += decrease;
    if (!positive && kind != Walk::bowl && slope != 0) {
      add_scaled(found.ray, slope > 0 ? -1 : 1, direction);
      found.leaving |= kind == Walk::cap && std::abs(slope) > 1e-5 * steepest;
    }
    if (!sample.complete) continue;
    Vector image = sample.vectors[i];
    for (const Index j : site.free) image[j] *= curvature / (stretch * sample.unit[j]);
    found.pairs.push_back({std::move(direction), std::move(image), curvature});
  }

  if (seen[Walk::cap] + seen[Walk::inflection] > 0) {
    const bool rises = seen[Walk::cap] + seen[Walk::flat] < std::ssize(lines);
    found.shape = rises ? Shape::saddle : Shape::maximum;
  } else if (seen[Walk::slope] > 0 || seen[Walk::bowl] == 0) {
    found.shape = Shape::plateau;
  }
  if (seen[Walk::flat] > 0) found.idle = sample.idle;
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
  Survey found;
  found.step = found.firm_step = found.ray = Vector(site.slope.size());
  found.complete = sample.complete;
  if (sample.values.empty()) {
    found.shape = site.free.empty() ? Shape::minimum : Shape::unknown;
    return found;
  }
  const bool exact = sample.probe == 0;
  found.terms = terms_of(site, sample);
  // A risk rounds its residuals before it squares them; a function may do worse.
  const double size = std::abs(site.point.value), terms = found.terms;
  const double cancelled = exact ? std::sqrt(size * terms) + kEpsilon * terms : terms;
  const double noise = 16 * epsilon_of(objective) * (size + cancelled);

  std::vector<Line> lines = lines_of(site, sample);
  const Line& strongest = *std::ranges::max_element(lines, {}, &Line::curvature);
  // Along a single line a kink hides nothing, so only several need this check.
  if (!exact && lines.size() > 1 && strongest.curvature > 1e3 * descent &&
      max_abs(site.slope) > 0 &&
      is_kink(objective, site.point, strongest, 30 * sample.probe, noise)) {
    found.shape = Shape::unknown;
    found.complete = false;
    return found;
  }

  // Curvature that is slight beside the rest may be the error of a difference.
  const double slight = noise + (exact ? 0 : 1e-4 * std::max(descent, strongest.curvature));
  const bool untried = !exact && descent <= noise;
  int walks = 0;
  for (Line& line : lines) {
    const bool doubtful =
        line.kind != Walk::bowl || line.curvature < slight || (untried && walks == 0);
    if (doubtful && walks++ < kMostWalks) revise(line, walk(objective, site.point, line, noise));
  }
  add_up(lines, site, sample, found);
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
