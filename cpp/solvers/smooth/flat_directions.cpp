#include "solvers/smooth/flat_directions.hpp"

#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"

namespace gdfast {

bool has_saturated_direction(const Risk& risk, const Metric& metric) {
  if (metric.flat.empty()) return false;
  // Under a squared loss every row has curvature. One mixture of the directions tests them all.
  Risk plain = risk;
  plain.loss = make_loss("squared", 0.5);
  plain.layout.outputs = 1;
  const Index width = risk.layout.width();
  const Vector origin(width);
  const Vector squares = plain.sum({.x = origin, .gradient = false, .diagonal = true}).diagonal;
  const auto size_of = [&](View v) {
    double size = 0;
    for (Index j = 0; j < width; ++j) {
      const double spread = std::sqrt(squares[j]);
      double rounded_at = j < std::ssize(risk.centre) ? std::abs(risk.centre[j]) : 0;
      if (j < std::ssize(risk.roundings)) rounded_at += risk.roundings[j] * spread;
      size += std::abs(v[j]) * (spread + 1e-7 * rounded_at);
    }
    return size;
  };
  Vector mixture(width);
  double share = 1;
  for (const Vector& direction : metric.flat) {
    for (Index k = 0; k < risk.layout.outputs; ++k) {
      const View part = View(direction).subspan(k * width, width);
      share = 1 + std::fmod(share * 1.618034, 1);
      if (const double size = size_of(part); size > 0) add_scaled(mixture, share / size, part);
    }
  }
  const Sums& sums = plain.sum({.x = origin, .gradient = false, .directions = mixture});
  return std::sqrt(dot(mixture, sums.products)) > 1e-6 * size_of(mixture);
}

void minimise_norm(const Layout& layout, const Metric& metric, Span x) {
  const auto coef_dot = [&](View a, View b) {
    double sum = 0;
    for (Index k = 0; k < layout.outputs; ++k) {
      sum += dot(a.subspan(k * layout.width(), layout.features), b.subspan(k * layout.width()));
    }
    return sum;
  };
  std::vector<Vector> basis;
  // Gram-Schmidt, twice for accuracy.
  const auto orthogonalise = [&](Span v) {
    for (int round = 0; round < 2; ++round) {
      for (const Vector& unit : basis) add_scaled(v, -coef_dot(unit, v), unit);
    }
  };
  for (Vector v : metric.flat) {
    poll_interrupt();
    // An entry that is only rounding could outweigh the true ones, in a column of small units.
    double largest = 0;
    const auto size = [&](Index j) { return std::abs(v[j]) * std::sqrt(metric.diagonal[j]); };
    for (Index j = 0; j < std::ssize(v); ++j) largest = std::max(largest, size(j));
    for (Index j = 0; j < std::ssize(v); ++j) v[j] = size(j) < 1e-13 * largest ? 0 : v[j];
    orthogonalise(v);
    const double length = std::sqrt(coef_dot(v, v));
    if (!(length > 0)) continue;
    scale(v, 1 / length);
    basis.push_back(std::move(v));
  }
  orthogonalise(x);
}

}  // namespace gdfast
