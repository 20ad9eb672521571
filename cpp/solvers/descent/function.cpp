#include "solvers/descent/function.hpp"

#include <bit>
#include <cstdint>

#include "runtime/interrupt.hpp"

namespace gdfast {
namespace {

constexpr double kRetryFactor = 32;
constexpr int kRetries = 8;

}  // namespace

Function::Function(View x0, bool has_gradient) : differenced(!has_gradient), sloped_(x0.size()) {
  for (const double x : x0) typical_.push_back(x == 0 ? 1 : std::min(1.0, std::abs(x)));
}

double Function::evaluate(View x, Span gradient) {
  ++value_count;
  gradient_count += !gradient.empty();
  poll_interrupt();
  if (!differenced || gradient.empty()) return call_and_watch(x, gradient);
  const double value = call_and_watch(x, {});
  probe_.assign(x.begin(), x.end());
  for (Index j = 0; j < size(); ++j) {
    gradient[j] = std::isfinite(value) ? partial_derivative(j, value) : kNaN;
  }
  return value;
}

double Function::call_and_watch(View x, Span gradient) {
  const double value = call(x, gradient);
  if (fits_float_ && std::isfinite(value)) {
    // A float lacks the last 29 bits of a double's fraction.
    const int zeros = std::countr_zero(std::bit_cast<std::uint64_t>(value));
    fits_float_ = zeros >= 29;
    fills_float_ |= zeros < 29 + 8;
  }
  return value;
}

// The change of the value when variable j moves by `offset`, which is rounded to the true move.
double Function::change(Index j, double& offset, double value) {
  const double x = probe_[j];
  probe_[j] = proximal.project(j, x + offset);
  offset = probe_[j] - x;
  const double moved = offset == 0 ? value : evaluate(probe_, {});
  probe_[j] = x;
  return moved - value;
}

// The slope of the parabola through the value and those at the offsets a and b.
double Function::parabola_slope(Index j, double a, double b, double value, double& largest_rise) {
  const double rise_a = change(j, a, value), rise_b = change(j, b, value);
  largest_rise = std::max(std::abs(rise_a), std::abs(rise_b));
  if (a == 0 || b == 0 || a == b) return b == 0 ? 0 : rise_b / b;
  return (rise_a / a * b - rise_b / b * a) / (b - a);
}

double Function::partial_derivative(Index j, double value) {
  const double x = probe_[j];
  const double above = proximal.project(j, kInfinity) - x;
  const double below = x - proximal.project(j, -kInfinity);
  const double room = std::max(above, below), side = above >= below ? 1 : -1;
  if (room == 0) return 0;
  const double lost = 1e3 * epsilon() * std::abs(value);  // fewer than three digits
  // The square and cube roots of epsilon balance rounding against truncation.
  const double central_share = epsilon() == kEpsilon ? 6e-6 : 5e-3;
  const double size = std::max(std::abs(x), typical_[j]);
  if (order == 1 && sloped_[j] && epsilon() == kEpsilon) {
    double a = side * std::sqrt(kEpsilon) * size;
    const double rise = change(j, a, value);
    if (std::abs(rise) > lost && std::isfinite(rise)) return rise / a;
  }

  double h = std::min(central_share * size, room / 4), slope = kNaN, rise = 0;
  const double widest = std::min(0.01 * std::max(1.0, std::abs(x)), room / 4);
  for (int retry = 0; retry <= kRetries; ++retry) {
    // Near a bound, both points lie to one side.
    const double a = side * h, b = std::min(above, below) >= 2 * h ? -a : 2 * a;
    const double found = parabola_slope(j, a, b, value, rise);
    if (!std::isfinite(found)) {
      if (!std::isnan(slope)) break;
      h /= kRetryFactor;
      continue;
    }
    slope = found;
    if (retry > 0) typical_[j] = h / central_share;
    if (rise <= lost && 2 * h <= widest) {
      h = std::min(std::max(kRetryFactor * h, rise == 0 ? 1e-12 : 0), widest / 1.5);
      continue;
    }
    // Richardson's extrapolation removes the error in h^2.
    const double wider = order == 4 ? parabola_slope(j, 2 * a, 2 * b, value, rise) : kNaN;
    if (std::isfinite(wider)) slope += (slope - wider) / 3;
    break;
  }
  sloped_[j] = slope != 0;
  return slope;
}

double epsilon_of(const Objective& objective) {
  const auto* function = dynamic_cast<const Function*>(&objective);
  return function ? function->epsilon() : kEpsilon;
}

}  // namespace gdfast
