#include "solvers/smooth/conjugate_gradients.hpp"

#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"

namespace gdfast {

NewtonStep solve_newton_system(Risk& risk, const Point& point, const Metric& preconditioner,
                               double share, Index most) {
  const Request request = metric_request(point.x, Gram::none);
  Vector step(point.x.size()), residual = point.gradient, direction(step), decrements{0};
  double previous = kInfinity, first = 0;
  for (Index count = 1; count <= most; ++count) {
    poll_interrupt();
    Vector scaled = residual;
    preconditioner.apply(scaled);
    const double size = dot(residual, scaled);
    if (count == 1) first = size;
    if (!(size > 1e-24 * first)) return {step, true};
    add_scaled(scaled, size / previous, direction);
    direction = std::move(scaled);
    previous = size;
    const Vector product = hessian_products(risk, request, direction);
    const double length = size / dot(direction, product);
    if (!(length > 0 && length < kInfinity)) return {count == 1 ? direction : step, false};
    add_scaled(step, length, direction);
    add_scaled(residual, -length, product);
    decrements.push_back(decrements.back() + length * size);
    if (count >= 4 && decrements[count / 2] >= (1 - share) * decrements.back()) return {step, true};
  }
  return {step, false};
}

}  // namespace gdfast
