// A risk whose loss is piecewise linear, as a sum of kinks, and its duality gap.
#pragma once

#include "algebra/design.hpp"
#include "objectives/risk.hpp"

namespace gdfast {

// max(left (h - place), right (h - place)), with left <= 0 <= right.
struct Kink {
  double place, left, right;

  double slope(double miss) const { return miss > 0 ? right : left; }
};

// The kinks that add up to a loss.
class Kinks {
 public:
  explicit Kinks(const Loss& loss);

  Kink at(double y, Index k) const {
    if (hinge) return {y * margin_, std::min(-y, 0.0), std::max(-y, 0.0)};
    if (count == 1) return {y, left_, right_};
    return k == 0 ? Kink{y - margin_, -1, 0} : Kink{y + margin_, 0, 1};
  }

  // The share of the rows that a best constant leaves below it.
  double level() const { return left_ / (left_ - right_); }

  bool hinge = false;
  Index count = 1;

 private:
  double left_ = -1, right_ = 1, margin_ = 0;
};

// A dual point. It bounds the minimum from below if the penalties can balance its gradient.
struct Dual {
  Vector slopes;    // kinks x rows, each between its kink's two
  Vector gradient;  // A' (weights * slopes)
};

// The parameters' part of the duality gap.
struct PenaltyGap {
  double gap = 0;
  // The largest entry of the gradient that nothing balances, in units of its rounding error.
  double imbalance = 0;
};

// What a dual point shows of a primal one.
struct Assessment {
  Vector x, scores;
  double value = kInfinity;  // without the L1 penalty
  double scale = kInfinity;  // the whole risk, with each row's loss capped
  double floor = 0;          // the rounding error of the risk
  double gap = kInfinity, imbalance = kInfinity;

  // Zero at rounding level.
  double relative_gap() const { return gap <= floor ? 0 : gap / std::max(scale - gap, floor); }
  bool certified() const { return imbalance <= 1; }
};

class KinkedRisk {
 public:
  // The penalties and coordinates of `risk`, over rows that are not CSC. A sample takes the sizes
  // of the columns from the `whole` data.
  KinkedRisk(const Risk& risk, Dataset data, const KinkedRisk* whole = nullptr);

  Index rows() const { return data.X.rows; }
  // The weights add up to 1.
  double weight(Index i) const { return data.weight ? data.weight[i] * unit_ : unit_; }
  Kink kink(Index i, Index k) const {
    Kink kink = kinks.at(data.y[i], k);
    if (data.offset) kink.place -= data.offset[i];
    return kink;
  }

  // The best constant, roughly, within the bounds.
  Vector start() const;
  // The value and scale at x. They are all that is known without a dual point.
  Assessment evaluate(Vector x) const;
  // What Dual::gradient is for these slopes.
  Vector gradient_of(View slopes) const;
  void measure_gap(Assessment& point, const Dual& dual) const;
  PenaltyGap penalty_gap(View x, View gradient) const;
  // The error that rounding may leave in entry j of a gradient.
  double gradient_noise(Index j) const;

  const Risk& risk;
  const Dataset data;
  const Design design;
  const Kinks kinks;
  Vector column_size;  // root mean squares
  double spread = 1;   // a typical distance between targets; positive

 private:
  double unit_;
  std::vector<Index> probes_;  // a few rows, drawn by weight
  double centre_ = 0;          // of the targets
};

}  // namespace gdfast
