#include "solvers/stochastic/batch_metric.hpp"

#include <utility>

#include "algebra/cholesky.hpp"
#include "kernels/products.hpp"
#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"

namespace gdfast {
namespace {

// Added to each diagonal entry, as a share of it, so that collinear columns can be inverted.
constexpr double kRidge = 1e-9;

double reciprocal(double curvature) { return curvature > kTiny ? 1 / curvature : 0; }

}  // namespace

BatchMetric::BatchMetric(Layout layout, Vector l2, Proximal proximal)
    : layout_(layout),
      l2_(std::move(l2)),
      proximal_(std::move(proximal)),
      inverse_(layout.size(), 1),
      mean_(layout.size()),
      force_(layout.size()),
      total_(layout.size()) {}

void BatchMetric::set_diagonal(View diagonal, View coupling) {
  blocks_.clear();
  dimension_ = 0;
  const auto set = [&](Index j, double curvature) {
    inverse_[j] = reciprocal(curvature + 2 * l2_[j]);
    dimension_ += curvature * inverse_[j];
  };
  for (Index k = 0; k < layout_.outputs; ++k) {
    const Index first = k * layout_.width(), last = first + layout_.features;
    if (layout_.intercept) set(last, diagonal[last]);
    const bool centred =
        layout_.intercept && !(proximal_.bounded() && (proximal_.lower[last] > -kInfinity ||
                                                       proximal_.upper[last] < kInfinity));
    for (Index j = first; j < last; ++j) {
      mean_[j] = centred ? coupling[j] * inverse_[last] : 0;
      set(j, std::max(diagonal[j] - (centred ? mean_[j] * coupling[j] : 0), kRidge * diagonal[j]));
    }
  }
  if (layout_.scale) set(layout_.size() - 1, diagonal.back());
}

void BatchMetric::set_blocks(View grams) {
  const Index n = layout_.width() + layout_.scale, stride = gram_stride(n);
  blocks_.assign(layout_.outputs * n * n, 0);
  dimension_ = 0;
  Cholesky factor;
  for (Index k = 0; k < layout_.outputs; ++k) {
    const View gram = grams.subspan(k * stride * stride);
    // Rounding can leave a Gram matrix slightly indefinite; one that is not finite stays zero.
    for (double ridge = kRidge; ridge < 2; ridge *= 1000) {
      const auto entry = [&](Index i, Index j) {
        if (i != j) return gram[i * stride + j];
        const double pivot = (1 + ridge) * gram[i * stride + i] + 2 * l2_[k * n + i];
        return pivot <= kTiny ? 1 / kTiny : pivot;  // a parameter without curvature stays put
      };
      if (!factor.factorise(n, entry)) continue;
      for (Index i = 0; i < n; ++i) {
        const Span row = Span(blocks_).subspan((k * n + i) * n, n);
        row[i] = 1;
        factor.solve(row);
        dimension_ += gram[i * stride + i] > 0 ? 1 - 2 * l2_[k * n + i] * row[i] : 0;
      }
      break;
    }
    poll_interrupt();
  }
}

double BatchMetric::propose(View x, View gradient, double step, Span p) {
  // The force changes little from one batch to the next, so the sweeps add up.
  return blocks_.empty() ? propose_diagonal(x, gradient, step, p)
                         : propose_blocks(x, gradient, step, 2, p);
}

double BatchMetric::propose_diagonal(View x, View gradient, double step, Span p) {
  const auto restrain = [&](Index j) {
    const double own_step = step * inverse_[j], free = x[j] + p[j];
    if (own_step == 0) return;
    const double next = proximal_.apply(j, free, own_step);
    force_[j] = (free - next) / own_step;
    p[j] = next - x[j];
  };
  const auto move = [&](Index begin, Index end, double intercept_gradient) {
    for (Index j = begin; j < end; ++j) {
      p[j] = -step * inverse_[j] * (gradient[j] - mean_[j] * intercept_gradient);
    }
    for (Index j = begin; j < end && proximal_.active(); ++j) restrain(j);
  };
  for (Index k = 0; k < layout_.outputs; ++k) {
    const Index first = k * layout_.width(), last = first + layout_.features;
    move(first, last, layout_.intercept ? gradient[last] : 0);
    if (!layout_.intercept) continue;
    move(last, last + 1, 0);
    p[last] -= dot(View(mean_).subspan(first, layout_.features), p.subspan(first));
  }
  if (layout_.scale) move(layout_.size() - 1, layout_.size(), 0);
  return -dot(gradient, p) - (proximal_.active() ? dot(force_, p) : 0);
}

// p = -step inv(M) (g + force), with the force found by coordinate ascent on the dual problem.
double BatchMetric::propose_blocks(View x, View gradient, double step, int sweeps, Span p) {
  const Index n = layout_.width() + layout_.scale, size = layout_.size();
  const auto row = [&](Index j) { return View(blocks_).subspan(j * n, n); };
  for (Index j = 0; j < size; ++j) total_[j] = gradient[j] + force_[j];
  for (Index first = 0; first < size; first += n) {
    const Span own = p.subspan(first, n);
    for (Index i = 0; i < n; ++i) own[i] = -step * dot(row(first + i), View(total_).subspan(first));
    bool changed = proximal_.active();
    for (int sweep = 0; sweep < sweeps && std::exchange(changed, false); ++sweep) {
      for (Index j = first; j < first + n; ++j) {
        const double own_step = step * row(j)[j - first];
        if (own_step <= kTiny) continue;
        const double free = x[j] + p[j] + own_step * force_[j];
        const double force = (free - proximal_.apply(j, free, own_step)) / own_step;
        const double change = force - force_[j];
        if (std::abs(change) * own_step <= 8 * kEpsilon * std::abs(free)) continue;
        add_scaled(own, -step * change, row(j));
        force_[j] = force;
        changed = true;
      }
    }
  }
  return -dot(gradient, p) - dot(force_, p);
}

void BatchMetric::confine(Span x, double step) {
  if (!proximal_.active()) return;
  if (!all_finite(force_))
    force_.assign(force_.size(), 0);  // an overflow must not outlast its epoch
  const Index n = layout_.width() + layout_.scale;
  if (blocks_.empty()) return proximal_.project(x);
  Vector balance = force_, p(x.size());
  scale(balance, -1);
  propose_blocks(x, balance, step, 200, p);
  for (Index j = 0; j < std::ssize(x); ++j) {
    const double own_step = step * blocks_[j * n + j % n];
    x[j] = proximal_.apply(j, x[j] + p[j] + own_step * force_[j], own_step);
  }
}

double propose_within_batch(BatchMetric& metric, const RiskSamples& samples, const Draws& batch,
                            View x, View gradient, double step, Span p) {
  const double modelled = metric.propose(x, gradient, step, p);
  const double actual = samples.curvature_along(batch, p);
  if (actual > modelled && modelled > 0) metric.propose(x, gradient, step *= modelled / actual, p);
  return step;
}

}  // namespace gdfast
