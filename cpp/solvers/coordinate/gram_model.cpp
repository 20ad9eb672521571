#include "kernels/products.hpp"
#include "kernels/vectors.hpp"
#include "solvers/coordinate/active_set.hpp"
#include "solvers/coordinate/quadratic_model.hpp"

namespace gdfast {
namespace {

class GramModel final : public QuadraticModel {
 public:
  explicit GramModel(Risk& risk) : risk_(risk) {
    // Several targets are independent problems with one Hessian.
    const Index count = risk.loss.traits.softmax ? 1 : risk.layout.outputs;
    block_size_ = risk.size() / count;
    for (Index k = 0; k < count; ++k) blocks_.emplace_back(k * block_size_, block_size_);
  }

  void evaluate(Point& point, bool curved, double damping) override {
    point.gradient.resize(point.x.size());
    const bool known = !anchor_x_.empty();
    faithful = known && extrapolate(point);
    if (faithful) return;
    const Gram kind = risk_.loss.traits.softmax ? Gram::pairs : Gram::pooled;
    Vector step = curved || known ? Vector() : origin_;
    add_scaled(step, -1, point.x);
    const Sums& sums = risk_.sum({.x = point.x,
                                  .gram = curved && !known ? kind : Gram::none,
                                  .step = step,
                                  .damping = damping,
                                  .arrived = true});
    reach = sums.reach;
    point.value = risk_.penalise(sums, point.x, point.gradient);
    excess = sums.value - sums.bulk;
    if (!sums.gram.empty()) {
      curved_size = sums.curved_size;
      Vector hessian = assemble(sums.gram);
      for (Index k = 1; k < std::ssize(blocks_); ++k) blocks_[k].set_hessian(hessian);
      blocks_[0].set_hessian(std::move(hessian));
    }
    if (risk_.loss.traits.quadratic && (known || curved)) {
      anchor_x_ = point.x;
      anchor_.value = sums.value;
      anchor_.gradient = sums.gradient;
      if (known) curved_size = std::max(curved_size, prediction_size(point.x));
    }
  }

  bool iterative() const override { return false; }

  Proposal minimise(const Point& point, double, double) override {
    origin_ = point.x;
    Proposal proposal{.x = point.x, .exact = true};
    for (ActiveSet& block : blocks_) {
      proposal.exact &=
          block.minimise(point.x, point.gradient, risk_.l2, risk_.proximal, proposal.x);
      proposal.decrease += block.decrease();
    }
    return proposal;
  }

 private:
  double prediction_size(View x) const {
    Vector unused(x.size());
    double size = 0;
    for (const ActiveSet& block : blocks_) size += block.multiply(x, unused);
    return size;
  }

  // A quadratic risk needs no pass, unless the Gram matrix's rounding would show.
  bool extrapolate(Point& point) const {
    Vector step = point.x;
    add_scaled(step, -1, anchor_x_);
    Sums sums;
    sums.gradient = anchor_.gradient;
    double length = 0;
    for (const ActiveSet& block : blocks_) {
      if (block.least_pivot() < 1e-7 && point.x != anchor_x_) return false;
      length += block.multiply(step, sums.gradient);
    }
    sums.value = anchor_.value + 0.5 * (dot(step, anchor_.gradient) + dot(step, sums.gradient));
    if (!(length + anchor_.value <= 1e3 * sums.value)) return false;
    point.value = risk_.penalise(sums, point.x, point.gradient);
    return true;
  }

  Vector assemble(const Vector& grams) const {
    const Index n = block_size_;
    const bool softmax = risk_.loss.traits.softmax;
    const Index width = softmax ? risk_.layout.width() : n, stride = gram_stride(width);
    Vector hessian(n * n);
    const double* gram = grams.data();
    const auto add_block = [&](Index a, Index b, double sign) {
      double* corner = &hessian[a * width * n + b * width];
      constexpr Index kTile = 16;
      for (Index top = 0; top < width; top += kTile) {
        const Index end = std::min(top + kTile, width);
        for (Index i = top; i < end; ++i) {
          for (Index j = 0; j <= i; ++j) corner[i * n + j] += sign * gram[i * stride + j];
        }
        for (Index j = 0; j < end; ++j) {
          for (Index i = std::max(top, j + 1); i < end; ++i) corner[j * n + i] = corner[i * n + j];
        }
      }
    };
    if (!softmax) add_block(0, 0, 1);
    for (Index a = 1; a < risk_.layout.outputs && softmax; ++a) {
      for (Index b = 0; b < a; ++b, gram += stride * stride) {
        add_block(a, a, 1);
        add_block(b, b, 1);
        add_block(a, b, -1);
        add_block(b, a, -1);
      }
    }
    return hessian;
  }

  Risk& risk_;
  Index block_size_;
  std::vector<ActiveSet> blocks_;
  Vector origin_;
  Vector anchor_x_;  // of a quadratic risk's last pass
  Sums anchor_;
};

}  // namespace

std::unique_ptr<QuadraticModel> make_gram_model(Risk& risk) {
  return std::make_unique<GramModel>(risk);
}

}  // namespace gdfast
