#include "kernels/row_losses.hpp"

#include "losses/registry.hpp"

namespace gdfast {
namespace {

enum class Order { first, second, dual };

// A row without weight adds nothing, even if its loss is infinite.
template <bool Weighted>
struct Weigher {
  Batch weight;
  GDFAST_INLINE Batch operator()(Batch term) const {
    return Weighted ? select(weight > 0.0, weight * term, Batch(0.0)) : term;
  }
};

// Calls body(i, lanes, weigh) for each batch of rows.
template <class Body>
GDFAST_INLINE void for_each_row(const LossBlock& b, bool worth_specialising, Body&& body) {
  Index i = 0;
  if (worth_specialising && !b.weight) {
    for (; i + kWidth <= b.rows; i += kWidth) body(i, Whole{}, Weigher<false>{});
  }
  for (; i < b.rows; i += kWidth) {
    const Partial lanes(lesser(kWidth, b.rows - i));
    body(i, lanes, Weigher<true>{b.weight ? lanes.load(b.weight + i) : lanes.keep(Batch(1.0))});
  }
}

GDFAST_INLINE Batch damp(Terms<Batch> t, double damping) {
  if (damping < 0) return t.curvature;
  const Batch convex = at_least(t.curvature, 0);
  if (damping == 0) return convex;
  const Batch parabola = select(t.value > 0.0, 0.5 * t.slope * (t.slope / t.value), Batch(0.0));
  return convex + damping * at_least(parabola - convex, 0);
}

template <Order order, class L>
LossSums apply(L loss, const LossBlock& block) {
  const LossBlock b = block;  // a local copy cannot alias the stores
  constexpr bool kFitsScale = requires { loss.scale; }, kCapped = requires { loss.cap(); };
  constexpr bool kQuadratic = std::is_same_v<L, Squared>;
  if constexpr (kFitsScale) loss.scale = b.scale;
  const Batch intercept(b.intercept ? *b.intercept : 0.0);
  Batch value(0.0), bulk(0.0), slope(0.0), scale_slope(0.0), curved_size(0.0), probe(0.0);
  for_each_row(b, order == Order::first, [&](Index i, auto lanes, auto weigh) GDFAST_INLINE_LAMBDA {
    Batch h = intercept;
    if (b.dots) {
      const Batch dots = lanes.load(b.dots + i);
      probe = xsimd::fma(dots, Batch(0.0), probe);
      h += dots;
    }
    if (b.offset) h += lanes.load(b.offset + i);
    prefetch(b.y + i, 2048);
    const Batch y = lanes.load(b.y + i);
    Terms<Batch> t = loss.at(h, y);
    if constexpr (order == Order::dual) {
      const Batch factor = select(t.slope < 0.0, Batch(b.shrink[0]), Batch(b.shrink[1]));
      t.slope *= factor;
      if constexpr (requires { loss.fenchel(h, y, h); }) {
        t.value = loss.fenchel(h, y, t.slope);
      } else {
        t.value *= 1.0 - factor;  // an upper bound, as L* is convex and L*(0) <= 0
      }
    }
    value += weigh(t.value);
    slope += weigh(t.slope);
    if (b.slope) lanes.store(b.slope + i, weigh(t.slope));
    if constexpr (kCapped) bulk += weigh(xsimd::min(t.value, Batch(loss.cap())));
    if constexpr (kFitsScale) scale_slope += weigh(loss.scale_slope(t.slope));
    if constexpr (order == Order::second) {
      const Batch curvature = weigh(damp(t, b.damping));
      lanes.store(b.curvature + i, curvature);
      curved_size = xsimd::fma(curvature * h, h, curved_size);
      if constexpr (kFitsScale) lanes.store(b.lever + i, loss.lever(t));
    } else if constexpr (kQuadratic) {
      curved_size = xsimd::fma(weigh(t.curvature) * h, h, curved_size);
    }
  });
  using xsimd::reduce_add;
  const double total = reduce_add(value);
  return {total,
          kCapped ? reduce_add(bulk) : total,
          reduce_add(slope),
          kFitsScale ? reduce_add(scale_slope) : 0,
          order == Order::second || kQuadratic ? reduce_add(curved_size) : 0,
          b.dots ? reduce_add(probe) : 0};
}

template <Order order>
LossSums apply(Softmax loss, const LossBlock& b) {
  Batch total(0.0), curved_size(0.0), probe(0.0);
  for_each_row(b, false, [&](Index i, auto lanes, auto weigh) {
    const Batch y = lanes.load(b.y + i);
    Batch factor(1.0);
    for (Index k = 0; order == Order::dual && k < b.outputs; ++k) {
      factor = select(y == static_cast<double>(k), Batch(b.shrink[k]), factor);
    }
    const auto score = [&](Index k) {
      Batch h = b.dots ? lanes.load(b.dots + k * b.stride + i) : Batch(0.0);
      probe = xsimd::fma(h, Batch(0.0), probe);
      if (b.intercept) h += b.intercept[k * b.intercept_stride];
      return b.offset ? h + lanes.load(b.offset + k * b.offset_stride + i) : h;
    };
    const auto keep = [&](Index k, Batch e) { lanes.store(b.slope + k * b.stride + i, e); };
    const auto kept = [&](Index k) { return lanes.load(b.slope + k * b.stride + i); };
    const auto emit = [&](Index k, Batch probability, Batch slope, Batch curvature) {
      keep(k, weigh(order == Order::dual ? factor * slope : slope));
      if constexpr (order == Order::second) {
        const Batch h = score(k);
        lanes.store(b.curvature + k * b.stride + i, weigh(curvature));
        lanes.store(b.lever + k * b.stride + i, probability);
        curved_size = xsimd::fma(weigh(curvature) * h, h, curved_size);
      }
    };
    const Batch value = loss.at(b.outputs, y, score, keep, kept, emit);
    total += weigh(order == Order::dual ? loss.fenchel(value, factor) : value);
  });
  const double value = xsimd::reduce_add(total);
  return {value, value, 0, 0, xsimd::reduce_add(curved_size), xsimd::reduce_add(probe)};
}

LossSums apply_loss(const Loss& loss, const LossBlock& block) {
  LossSums sums;
  Registry::visit(loss.kind, loss.parameter, [&](auto typed) GDFAST_INLINE_LAMBDA {
    sums = block.shrink      ? apply<Order::dual>(typed, block)
           : block.curvature ? apply<Order::second>(typed, block)
                             : apply<Order::first>(typed, block);
  });
  return sums;
}

Loss describe(int kind, double parameter) {
  Loss loss;
  Registry::visit(kind, parameter,
                  [&](auto typed) { loss = {typed.name, kind, parameter, typed.traits()}; });
  return loss;
}

}  // namespace

template <>
const LossKernels& kernel_table<LossKernels, kCompiledLevel>() {
  static constexpr LossKernels table{Registry::count, describe, apply_loss};
  return table;
}

}  // namespace gdfast
