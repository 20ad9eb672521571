// The Hessian as its diagonal plus BFGS's corrections from the last steps, so that a step needs one
// plain pass (Scheinberg and Tang, "Practical inexact proximal quasi-Newton method", 2016).
#include "kernels/vectors.hpp"
#include "runtime/random.hpp"
#include "solvers/coordinate/coordinate_step.hpp"
#include "solvers/coordinate/quadratic_model.hpp"
#include "solvers/secant_memory.hpp"

namespace gdfast {
namespace {

// Passes are dear where this model is used, so it keeps many pairs, within some 300 MB.
Index pair_count(Index size) { return std::clamp<Index>(10'000'000 / size, 5, 40); }

class SecantModel final : public QuadraticModel {
 public:
  explicit SecantModel(Risk& risk) : risk_(risk), memory_(pair_count(risk.size())) {}

  void evaluate(Point& point, bool, double damping) override {
    const Sums& sums = risk_.sum({.x = point.x, .diagonal = true, .damping = damping});
    point.gradient.resize(point.x.size());
    point.value = risk_.penalise(sums, point.x, point.gradient);
    excess = sums.value - sums.bulk;
    curved_size = sums.curved_size;
    diagonal_ = sums.diagonal;
    add_scaled(diagonal_, 2, risk_.l2);
  }

  bool iterative() const override { return true; }

  Proposal minimise(const Point& point, double, double) override {
    if (!last_.x.empty() && l2_ == risk_.l2) memory_.add(last_, point);
    last_ = point;
    l2_ = risk_.l2;
    choose_parameters(point);
    unroll();
    return descend(point);
  }

 private:
  // Those that may move now, or did in a remembered step.
  void choose_parameters(const Point& point) {
    chosen_.clear();
    for (Index p = 0; p < risk_.size(); ++p) {
      const auto moved = [&](const SecantMemory::Pair& pair) { return pair.s[p] != 0; };
      if (wants_to_move(risk_.proximal, p, point.x[p], point.gradient[p]) ||
          std::ranges::any_of(memory_.pairs(), moved)) {
        chosen_.push_back(p);
      }
    }
  }

  Vector chosen_part(View whole) const {
    Vector part;
    part.reserve(chosen_.size());
    for (const Index p : chosen_) part.push_back(whole[p]);
    return part;
  }

  // Writes the Hessian as diag(base) + sum(sign term term'), two terms for each pair.
  void unroll() {
    base_ = chosen_part(diagonal_);
    const Index count = std::ssize(chosen_);
    if (!memory_.pairs().empty()) {
      const SecantMemory::Pair& pair = memory_.pairs().back();
      double length = 0;
      for (Index a = 0; a < count; ++a) {
        const Index p = chosen_[a];
        if (pair.s[p] != 0) length += pair.y[p] * pair.y[p] / (base_[a] + kTiny);
      }
      if (length > 0) scale(base_, std::clamp(length / pair.sy, 0.1, 100.0));
    }
    std::vector<Vector> terms;
    signs_.clear();
    for (const SecantMemory::Pair& pair : memory_.pairs()) {
      poll_interrupt();
      const Vector s = chosen_part(pair.s);
      Vector product(count), y = chosen_part(pair.y);
      for (Index a = 0; a < count; ++a) product[a] = base_[a] * s[a];
      const double plain = dot(product, s);
      for (Index t = 0; t < std::ssize(terms); ++t) {
        add_scaled(product, signs_[t] * dot(terms[t], s), terms[t]);
      }
      const double bend = dot(product, s);
      if (!(bend > 1e-13 * plain)) continue;
      scale(product, 1 / std::sqrt(bend));
      scale(y, 1 / std::sqrt(pair.sy));
      terms.push_back(std::move(product));
      terms.push_back(std::move(y));
      signs_.insert(signs_.end(), {-1.0, 1.0});
    }
    terms_.clear();
    for (Index a = 0; a < count; ++a) {
      for (const Vector& term : terms) terms_.push_back(term[a]);
    }
  }

  // Coordinate descent in random order.
  Proposal descend(const Point& point) {
    const Proximal& part = risk_.proximal;
    const Index rank = std::ssize(signs_), count = std::ssize(chosen_);
    const auto row = [&](Index a) { return View(terms_).subspan(a * rank, rank); };
    Vector z = point.x, along(rank), curvature = base_;  // along = sign term'(z - x)
    std::vector<Index> order(count);
    for (Index a = 0; a < count; ++a) {
      order[a] = a;
      for (Index t = 0; t < rank; ++t) curvature[a] += signs_[t] * row(a)[t] * row(a)[t];
      curvature[a] = std::max(curvature[a], 1e-12 * base_[a]);
    }
    double first = 0, progress = 1;
    for (Index sweeps = 0; sweeps < 100 && progress > 1e-5 * first; ++sweeps) {
      poll_interrupt();
      random_.shuffle(std::span(order));
      progress = 0;
      for (const Index a : order) {
        const Index p = chosen_[a];
        const double gradient =
            point.gradient[p] + base_[a] * (z[p] - point.x[p]) + dot(row(a), along);
        const double best = best_coordinate(part, p, z[p], gradient, curvature[a]),
                     step = best - z[p];
        for (Index t = 0; t < rank && step != 0; ++t) along[t] += step * signs_[t] * row(a)[t];
        z[p] = best;
        progress += curvature[a] * step * step;
      }
      if (sweeps == 0) first = progress;
    }
    double change = penalty_change(part, point.x, z);
    for (Index a = 0; a < count; ++a) {
      const double step = z[chosen_[a]] - point.x[chosen_[a]];
      change += (point.gradient[chosen_[a]] + 0.5 * base_[a] * step) * step;
    }
    for (Index t = 0; t < rank; ++t) change += 0.5 * signs_[t] * along[t] * along[t];
    return {std::move(z), -change};
  }

  Risk& risk_;
  SecantMemory memory_;
  Point last_;
  Vector l2_, diagonal_;  // the first is the penalty at `last_`
  std::vector<Index> chosen_;
  Vector base_, signs_, terms_;  // the last has a row for each chosen parameter
  Random random_;
};

}  // namespace

std::unique_ptr<QuadraticModel> make_secant_model(Risk& risk) {
  return std::make_unique<SecantModel>(risk);
}

}  // namespace gdfast
