#include "solvers/nonsmooth/global_location.hpp"

#include <numeric>
#include <string_view>

#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"
#include "runtime/resize.hpp"

namespace gdfast {
namespace {

// What the bounds need to know of a loss that levels off. Lengths are in thresholds and losses in
// ceilings.
struct Shape {
  double ceiling;
  double range;               // beyond it the loss is at its ceiling, to rounding
  double third;               // the largest third derivative
  double (*inverse)(double);  // the miss that has a given loss
};

Shape shape_of(const Loss& loss) {
  if (std::string_view(loss.name) == "welsch") {
    return {1, 6.2, 3.91, [](double value) { return std::sqrt(-std::log1p(-value)); }};
  }
  return {loss.parameter * loss.parameter / 6, 1, 48,
          [](double value) { return std::sqrt(-std::expm1(std::log1p(-value) / 3)); }};
}

// The least value on [0, 1] of the cubic with the given values and slopes at the ends.
double least_of_cubic(double f0, double f1, double g0, double g1) {
  const double b = 3 * (f1 - f0) - 2 * g0 - g1, a = g0 + g1 - 2 * (f1 - f0);
  const double root = std::sqrt(b * b - 3 * a * g0);
  const double t = b > 0 ? -g0 / (b + root) : (root - b) / (3 * a), ends = std::min(f0, f1);
  return t > 0 && t < 1 ? std::min(ends, f0 + t * (g0 + t * (b + t * a))) : ends;
}

class Search {
 public:
  Search(Targets& targets, const Loss& loss, double low, double high)
      : targets_(targets),
        loss_(loss),
        shape_(shape_of(loss)),
        unit_(loss.parameter),
        total_(targets.weights.empty()
                   ? targets.size()
                   : std::reduce(targets.weights.begin(), targets.weights.end())),
        low_(low),
        high_(high) {}

  double run(double start, double tol) {
    best_ = at(std::clamp(start, low_, high_));
    polish();
    double low = low_, high = high_;
    // No target is near two distant points, so the sum of their risks is at least the loss at half
    // their distance. A low risk thus confines the search, wherever the outliers are.
    if (const double risk = best_.value / (total_ * shape_.ceiling); risk < 0.49) {
      const double radius = 2 * unit_ * shape_.inverse(2 * risk);
      low = std::max(low, best_.x - radius);
      high = std::min(high, best_.x + radius);
    } else {
      sort();
      low = std::clamp(targets_.values.front(), low_, high_);
      high = std::clamp(targets_.values.back(), low_, high_);
    }
    if (near_best(low, high)) return best_.x;
    std::vector<std::pair<Probe, Probe>> open{{visit(low), visit(high)}};
    for (Index count = 1; !open.empty(); ++count) {
      if (count % 64 == 0 || targets_.size() > 1 << 20) poll_interrupt();
      const auto [left, right] = open.back();
      open.pop_back();
      const double middle = std::midpoint(left.x, right.x), ceiling = total_ * shape_.ceiling;
      const double margin =
          tol * std::min(best_.value, ceiling - best_.value) + 4 * kEpsilon * best_.value;
      if (middle == left.x || middle == right.x || near_best(left.x, right.x) ||
          lower_bound(left, right) >= best_.value - margin) {
        continue;
      }
      const Probe centre = visit(middle);
      open.emplace_back(left, centre);
      open.emplace_back(centre, right);
      if (left.value < right.value) std::swap(open.back(), open[open.size() - 2]);
    }
    return best_.x;
  }

 private:
  // The targets within the loss's range of an interval; all of them until they are sorted.
  struct Window {
    Index begin, end;
    double weight;
  };

  Window window(double low, double high) const {
    if (cumulative_.empty()) return {0, targets_.size(), total_};
    const Vector& y = targets_.values;
    const Index begin =
                    std::lower_bound(y.begin(), y.end(), low - shape_.range * unit_) - y.begin(),
                end = std::upper_bound(y.begin(), y.end(), high + shape_.range * unit_) - y.begin();
    return {begin, end, cumulative_[end] - cumulative_[begin]};
  }

  void sort() {
    Vector &y = targets_.values, &weights = targets_.weights;
    resize_interruptibly(cumulative_, std::ssize(y) + 1);
    if (weights.empty()) {
      sort_in_parts(std::span(y));
      std::iota(cumulative_.begin(), cumulative_.end(), 0.0);
      return;
    }
    std::vector<std::pair<double, double>> pairs(y.size());
    for (Index i = 0; i < std::ssize(y); ++i) pairs[i] = {y[i], weights[i]};
    sort_in_parts(std::span(pairs));
    for (Index i = 0; i < std::ssize(y); ++i) {
      y[i] = pairs[i].first;
      cumulative_[i + 1] = cumulative_[i] + (weights[i] = pairs[i].second);
    }
  }

  // Halves are sorted on separate threads, and an interrupt need not wait for all of it.
  template <class T>
  static void sort_in_parts(std::span<T> items) {
    if (items.size() < 1 << 16) return std::sort(items.begin(), items.end());
    poll_interrupt();
    const std::size_t half = items.size() / 2;
    std::size_t comparisons = 0;
    std::nth_element(items.begin(), items.begin() + half, items.end(), [&](const T& a, const T& b) {
      if (++comparisons % (1 << 22) == 0) poll_interrupt();
      return a < b;
    });
    parallel_for(2, [&](Index k) { sort_in_parts(k ? items.subspan(half) : items.first(half)); });
  }

  Probe at(double x) const {
    const Window near = window(x, x);
    Probe point = targets_.probe(loss_, x, near.begin, near.end);
    point.value += (total_ - near.weight) * shape_.ceiling;
    return point;
  }

  Probe visit(double x) {
    const Probe point = at(x);
    if (point.value < best_.value) {
      best_ = point;
      polish();
    }
    return point;
  }

  void polish() {
    const auto evaluate = [this](double x) { return at(x); };
    const Probe minimum = descend_to_minimum(evaluate, best_.x, low_, high_, unit_);
    radius_ = 0;
    if (minimum.value > best_.value * (1 + 16 * kEpsilon)) return;
    best_ = minimum;
    // Within this distance the cubic term of Taylor's series cannot outweigh the quadratic one.
    const double weight = window(best_.x - 2 * unit_, best_.x + 2 * unit_).weight;
    radius_ =
        3 * unit_ * (best_.curvature * unit_ * unit_ / shape_.ceiling) / (shape_.third * weight);
  }

  bool near_best(double low, double high) const {
    return best_.x - radius_ <= low && high <= best_.x + radius_;
  }

  double lower_bound(const Probe& left, const Probe& right) const {
    const double weight = window(left.x, right.x).weight, width = right.x - left.x;
    const double far_targets = (total_ - weight) * shape_.ceiling, z = width / unit_;
    if (z > 4) return far_targets;
    // Hermite's cubic is off by at most width^3 / 96 times the largest third derivative.

    const double cubic =
        least_of_cubic(left.value, right.value, left.slope * width, right.slope * width);
    return std::max(far_targets, cubic - weight * shape_.ceiling * shape_.third * z * z * z / 96);
  }

  Targets& targets_;
  const Loss& loss_;
  const Shape shape_;
  const double unit_, total_, low_, high_;
  Vector cumulative_;  // of the weights, once the targets are sorted
  Probe best_;
  double radius_ = 0;  // around the best point, in which nothing is lower
};

}  // namespace

double global_location(Targets& targets, const Loss& loss, double median, double low, double high,
                       double tol) {
  // With a threshold near 1 no square of it overflows, and a power of two changes no digit.
  const double factor = std::ldexp(1.0, -std::clamp(std::ilogb(loss.parameter), -1000, 1000));
  constexpr double kFar = 1e300;
  for (double& value : targets.values) value = std::clamp(value * factor, -kFar, kFar);
  Loss scaled = loss;
  scaled.parameter *= factor;
  const auto limited = [&](double x) { return std::clamp(x * factor, -kFar, kFar); };
  return Search(targets, scaled, limited(low), limited(high)).run(limited(median), tol) / factor;
}

}  // namespace gdfast
