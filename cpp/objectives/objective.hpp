// What a solver minimises: a differentiable part, plus an L1 penalty within a box.
#pragma once

#include "objectives/proximal.hpp"

namespace gdfast {

// The differentiable part at x.
struct Point {
  Vector x, gradient;
  double value = kNaN;
};

class Objective {
 public:
  virtual ~Objective() = default;

  virtual Index size() const = 0;

  // The differentiable part, which for a risk includes the L2 penalty. An empty `gradient` asks for
  // the value alone.
  virtual double evaluate(View x, Span gradient) = 0;

  // Solvers may work in coordinates of the objective's choosing; these lead back to the user's.
  virtual void to_user(Span) const {}
  virtual void gradient_to_user(Span) const {}

  void update(Point& point) {
    point.gradient.resize(point.x.size());
    point.value = evaluate(point.x, point.gradient);
  }

  Point at(Vector x) {
    Point point{std::move(x), {}};
    update(point);
    return point;
  }

  Proximal proximal;
  Index value_count = 0, gradient_count = 0;
};

}  // namespace gdfast
