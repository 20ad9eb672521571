#include "solvers/line_search.hpp"

#include "kernels/vectors.hpp"

namespace gdfast {
namespace {

constexpr double kSufficientDecrease = 1e-4;  // Nocedal and Wright, Numerical Optimization, 3.1

struct Trial {
  double step, value, slope;
};

// The minimiser of the cubic through both values and slopes; where the values are lost in noise,
// the zero of the line through the slopes. NaN if there is none.
double interpolate(Trial a, Trial b, double noise) {
  const double width = b.step - a.step;
  if (std::abs(b.value - a.value) <= 16 * noise) {
    return a.step + width * a.slope / (a.slope - b.slope);
  }
  const double d1 = a.slope + b.slope - 3 * (b.value - a.value) / width;
  const double size = std::max({std::abs(d1), std::abs(a.slope), std::abs(b.slope)});
  const double d2 =
      size * std::sqrt((d1 / size) * (d1 / size) - (a.slope / size) * (b.slope / size));
  return a.step + width * (d2 + d1 - a.slope) / (b.slope - a.slope + 2 * d2);
}

}  // namespace

double search_line(const std::function<void(Point&)>& evaluate, const Point& from, View direction,
                   const LineSearch& options, Point& to) {
  const Trial start{0, from.value, dot(from.gradient, direction)};
  if (!(start.slope < 0)) return 0;
  const auto move_to = [&](double step) {
    to.x = from.x;
    add_scaled(to.x, step, direction);
    if (to.x == from.x) return Trial{step, start.value, start.slope};
    to.gradient.resize(to.x.size());
    evaluate(to);
    return Trial{step, to.value, dot(to.gradient, direction)};
  };

  // A minimum lies between `low`, where the value has fallen and still falls, and `high`.
  Trial low = start, high{kInfinity, kNaN, kNaN};
  double step = std::min(options.first_step, options.max_step);
  double least_share = 0.1, growth = 4, last_width = kInfinity;
  for (int count = 0; count < options.max_trials; ++count) {
    const Trial trial = move_to(step), previous = low;
    const double wanted = start.value + kSufficientDecrease * step * start.slope;
    const bool lower = std::isfinite(trial.value) && std::isfinite(trial.slope) &&
                       trial.value <= std::min(wanted, low.value) + options.noise;
    if (lower && std::abs(trial.slope) <= -options.flatness * start.slope) return step;
    (lower && trial.slope < 0 ? low : high) = trial;
    if (low.step == options.max_step) break;

    if (high.step == kInfinity) {
      const double guess = interpolate(previous, low, options.noise);
      step = guess > step ? std::clamp(guess, 2 * step, growth * step) : growth * step;
      step = std::min(step, options.max_step);
      growth = std::min(2 * growth, 1e6);
      continue;
    }
    const double width = high.step - low.step;
    if (width <= 1e-14 * high.step) break;
    const double share = (interpolate(low, high, options.noise) - low.step) / width;
    if (low.step == 0) {
      // Ever bolder cuts, since a first step can be too long by any factor.
      const bool gentle = std::isfinite(high.slope) && high.slope <= -100 * start.slope;
      step = width * (gentle && share > least_share ? std::min(share, 0.9) : least_share);
      least_share = std::max(least_share * (count == 0 ? 1 : 0.1), 1e-16);
    } else if (high.step > 16 * low.step) {
      step = std::sqrt(low.step) * std::sqrt(high.step);
    } else {
      const bool slow = width > 0.6 * last_width || std::isnan(share);
      step = low.step + width * (slow ? 0.5 : std::clamp(share, 0.02, 0.98));
    }
    last_width = width;
  }
  if (low.step == 0) return 0;
  if (low.step != step || low.step != options.max_step) move_to(low.step);
  return to.x == from.x ? 0 : low.step;
}

}  // namespace gdfast
