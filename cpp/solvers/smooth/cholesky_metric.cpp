#include "kernels/products.hpp"
#include "kernels/vectors.hpp"
#include "runtime/pool.hpp"
#include "solvers/smooth/factor.hpp"
#include "solvers/smooth/metric.hpp"

namespace gdfast {
namespace {

// A margin over the rounding of single precision, 1e-7, times the root of 4,096 columns.
constexpr double kLeastSingleEigenvalue = 5e-5;

// The softmax Hessian in each class's difference from class 0. The Gram matrix G of the pair (a, b)
// adds (e_a - e_b)(e_a - e_b)' (x) G, and the penalty acts on the classes less their mean.
Vector coupled_matrix(const Risk& risk, const Sums& sums) {
  const Index classes = risk.layout.outputs, width = risk.layout.width();
  const Index n = (classes - 1) * width, stride = gram_stride(width);
  Vector matrix(n * n);
  const auto entry = [&](Index a, Index i, Index b, Index j) -> double& {
    return matrix[((a - 1) * width + i) * n + (b - 1) * width + j];
  };
  const double* gram = sums.gram.data();
  for (Index a = 1; a < classes; ++a) {
    for (Index b = 0; b < a; ++b, gram += stride * stride) {
      for (Index i = 0; i < width; ++i) {
        for (Index j = 0; j <= i; ++j) {
          const double sum = gram[i * stride + j] + (i == j ? 2 * risk.l2[i] / classes : 0);
          entry(a, i, a, j) += sum;
          if (b == 0) continue;
          entry(b, i, b, j) += sum;
          entry(a, i, b, j) = entry(a, j, b, i) = -sum;
        }
      }
    }
  }
  return matrix;
}

// Values were rounded at their size before centring, or before they were computed.
Vector noise_of(const Risk& risk, View diagonal) {
  const Layout& layout = risk.layout;
  const auto root = [&](Index i, double penalty) {
    return std::sqrt(std::max(0.0, diagonal[i] - penalty));
  };
  Vector noise(diagonal.size());
  for (Index i = 0; i < std::ssize(noise) - layout.scale; ++i) {
    const Index j = i % layout.width();
    if (j < std::ssize(risk.centre))
      noise[i] = std::abs(risk.centre[j]) * root(i - j + layout.features, 0);
    if (j < std::ssize(risk.roundings))
      noise[i] += risk.roundings[j] * root(i, 2.000001 * risk.l2[j]);
  }
  scale(noise, Factor::kRounding);
  return noise;
}

// Of the softmax Hessian if it is `coupled`, and otherwise of one matrix that serves each output.
Factor factorise(const Risk& risk, const Request& request, const Sums& sums, Index n,
                 bool coupled) {
  const Layout& layout = risk.layout;
  Vector own;
  if (coupled) {
    own = coupled_matrix(risk, sums);
  } else if (risk.loss.traits.softmax) {
    // Its curvature is spread over one direction fewer than it has classes.
    scale(own = sums.gram, layout.outputs / (layout.outputs - 1.0));
  }
  const View matrix = own.empty() ? sums.gram : own;
  const Index stride = coupled ? n : gram_stride(n);
  Vector diagonal(n);
  for (Index i = 0; i < n; ++i) {
    diagonal[i] = matrix[i * stride + i] + (coupled ? 0 : 2 * risk.l2[i]);
  }
  if (layout.scale) diagonal.back() += scale_damping(request);
  Vector noise = noise_of(risk, diagonal);
  return {matrix, n, stride, std::move(diagonal), std::move(noise), request.single};
}

// Whether the sums of a Gram matrix in single precision have stayed within its range. A column of
// zeros cannot be told from one that underflowed, but an L2 penalty may outweigh either.
bool within_single_range(const Risk& risk, const Factor& factor, const Sums& sums) {
  const double least = 1e-28 * risk.rows().rows() / sums.weight;
  return std::ranges::all_of(factor.diagonal(),
                             [&](double entry) { return entry > least && entry < kInfinity; });
}

class CholeskyMetric final : public Metric {
 public:
  CholeskyMetric(Risk& risk, const Request& request, const Sums& sums, bool refine)
      : layout_(risk.layout),
        softmax_(risk.loss.traits.softmax),
        first_(softmax_ && request.gram == Gram::pairs ? layout_.width() : 0),
        order_(first_ > 0 ? layout_.size() - first_ : layout_.width() + layout_.scale),
        factor_(factorise(risk, request, sums, order_, first_ > 0)) {
    diagonal.resize(layout_.size());
    for (Index j = 0; j < layout_.size(); ++j) {
      diagonal[j] = factor_.diagonal()[(j < first_ ? j : j - first_) % order_];
    }
    if (refine && !request.single && !factor_.unresolved().empty()) {
      factor_.resolve([&](View vs) { return multiply(risk, request, vs); });
    }
    complete = refine || factor_.unresolved().empty();
    for (const Vector& v : factor_.unresolved()) {
      for (Index at = first_; at < layout_.size(); at += order_) flat.push_back(expand(v, at));
    }
  }

  const Factor& factor() const { return factor_; }

  double least_eigenvalue() const override { return factor_.least_eigenvalue(); }

  void apply(Span v) const override {
    if (softmax_) centre_classes(layout_, v);
    std::fill_n(v.begin(), first_, 0.0);
    // Solves of this order take some 10 us, which is worth a thread.
    const Index solves = (layout_.size() - first_) / order_;
    parallel_ranges(solves, order_ >= 200 ? 1 : solves, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) factor_.solve(v.subspan(first_ + i * order_, order_));
    });
    if (softmax_) centre_classes(layout_, v);
  }

 private:
  Vector expand(View v, Index at) const {
    Vector whole(layout_.size());
    std::copy(v.begin(), v.end(), whole.begin() + at);
    if (first_ > 0) centre_classes(layout_, whole);
    return whole;
  }

  Vector multiply(Risk& risk, const Request& request, View vectors) const {
    // A pass holds a number for each row of a block and each vector.
    constexpr Index kVectorsPerPass = 64;
    Vector result;
    while (!vectors.empty()) {
      Vector directions;
      for (Index m = 0; m < kVectorsPerPass && !vectors.empty(); ++m) {
        const Vector whole = expand(vectors.first(order_), first_);
        directions.insert(directions.end(), whole.begin(), whole.end());
        vectors = vectors.subspan(order_);
      }
      const Vector products = hessian_products(risk, request, directions);
      for (auto product = products.begin(); product != products.end(); product += layout_.size()) {
        result.insert(result.end(), product + first_, product + first_ + order_);
      }
    }
    return result;
  }

  Layout layout_;
  bool softmax_;
  Index first_;  // the parameters before this are held at zero
  Index order_;  // of the matrix
  Factor factor_;
};

}  // namespace

std::unique_ptr<Metric> cholesky_metric(Risk& risk, const Request& request, const Sums& sums,
                                        bool refine) {
  auto metric = std::make_unique<CholeskyMetric>(risk, request, sums, refine);
  const bool spoilt = request.single && !(within_single_range(risk, metric->factor(), sums) &&
                                          metric->least_eigenvalue() > kLeastSingleEigenvalue);
  return spoilt ? nullptr : std::move(metric);
}

}  // namespace gdfast
