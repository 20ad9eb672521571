#include "objectives/row_block.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/products.hpp"
#include "kernels/row_losses.hpp"
#include "kernels/vectors.hpp"
#include "runtime/interrupt.hpp"

namespace gdfast {
namespace {

double total(const double* values, Index n) { return std::reduce(values, values + n); }

double weight_of(const double* weight, Index i) { return weight ? weight[i] : 1; }

Index direction_count(const Request& request) {
  return request.directions.empty() ? 0 : std::ssize(request.directions) / request.layout.size();
}

// Turns X v into the change of the predictions, by adding the rest of the parameter vector v.
void complete_change(const Layout& layout, const double* v, double* change, const RowTerms& terms,
                     Index rows) {
  for (Index k = 0; k < layout.outputs; ++k) {
    double* line = change + k * terms.stride;
    if (layout.features == 0) std::fill_n(line, rows, 0.0);
    const double shift = layout.intercept ? v[k * layout.width() + layout.features] : 0;
    for (Index i = 0; i < rows; ++i) line[i] += shift;
    if (layout.scale)
      add_scaled({line, line + rows}, v[layout.size() - 1], {terms.lever, terms.lever + rows});
  }
}

// Softmax depends on the scores only through their distances from this mean.
void subtract_expectation(Index outputs, double* change, const RowTerms& terms, Index rows) {
  for (Index i = 0; i < rows; ++i) {
    double mean = 0;
    for (Index k = 0; k < outputs; ++k) {
      mean += terms.lever[k * terms.stride + i] * change[k * terms.stride + i];
    }
    for (Index k = 0; k < outputs; ++k) change[k * terms.stride + i] -= mean;
  }
}

// Adds the sums of `line` that belong to the intercept and the scale.
void add_featureless(const Layout& layout, Index k, const double* line, const RowTerms& terms,
                     Index rows, double* out) {
  if (layout.intercept) out[k * layout.width() + layout.features] += total(line, rows);
  if (layout.scale)
    out[layout.size() - 1] += dot({line, line + rows}, {terms.lever, terms.lever + rows});
}

void measure_reach(const Request& request, const double* weight, const RowTerms& terms, Index rows,
                   Sums& sums) {
  complete_change(request.layout, request.step.data(), terms.stepped, terms, rows);
  double reach = sums.reach;
  for (Index k = 0; k < request.layout.outputs; ++k) {
    const double* counts = request.arrived ? weight : terms.curvature + k * terms.stride;
    for (Index i = 0; i < rows; ++i) {
      const double change = std::abs(terms.stepped[k * terms.stride + i]);
      if (change > reach && weight_of(counts, i) > 0) reach = change;
    }
  }
  sums.reach = reach;
}

void apply_hessian(const Request& request, const double* weight, const RowTerms& terms, Index rows,
                   Sums& sums) {
  const Layout& layout = request.layout;
  const bool softmax = request.loss.traits.softmax;
  for (Index m = 0; m < direction_count(request); ++m) {
    double* change = terms.moved + m * layout.outputs * terms.stride;
    complete_change(layout, &request.directions[m * layout.size()], change, terms, rows);
    if (softmax) subtract_expectation(layout.outputs, change, terms, rows);
    for (Index k = 0; k < layout.outputs; ++k) {
      const Index first = k * terms.stride;
      for (Index i = 0; i < rows; ++i) {
        change[first + i] *=
            softmax ? weight_of(weight, i) * terms.lever[first + i] : terms.curvature[first + i];
      }
      add_featureless(layout, k, change + first, terms, rows, &sums.products[m * layout.size()]);
    }
  }
}

void add_featureless_diagonal(const Layout& layout, const RowTerms& terms, Index rows, Sums& sums) {
  for (Index k = 0; k < layout.outputs && layout.intercept; ++k) {
    sums.diagonal[k * layout.width() + layout.features] +=
        total(terms.curvature + k * terms.stride, rows);
  }
  for (Index i = 0; i < rows && layout.scale; ++i) {
    sums.diagonal.back() += terms.curvature[i] * terms.lever[i] * terms.lever[i];
  }
}

void add_flows(const Request& request, const double* y, const RowTerms& terms, Index rows,
               Sums& sums) {
  const Index outputs = request.layout.outputs;
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0; i < rows; ++i) {
      const double slope = terms.slope[k * terms.stride + i];
      if (request.loss.traits.softmax) {
        const auto label = static_cast<Index>(std::clamp<double>(y[i], 0, outputs - 1));
        sums.flows[label * outputs + k] += slope;
      } else {
        sums.flows[2 * k + (slope > 0)] += slope;
      }
    }
  }
}

}  // namespace

RowTerms::RowTerms(Buffer& buffer, const Request& request, Index rows) : stride(round_up(rows, 8)) {
  // Lines a multiple of 4 KB apart would compete for cache sets.
  if (stride % 64 == 0) stride += 8;
  const Index array = request.layout.outputs * stride;
  const bool second = request.second_order();
  dots = buffer.reserve(array * (second ? 5 + direction_count(request) : 2));
  slope = dots + array;
  if (!second) return;
  curvature = slope + array;
  lever = curvature + array;
  stepped = lever + array;
  moved = stepped + array;
}

RowTerms RowTerms::from(Index row) const {
  RowTerms t = *this;
  for (double** array : {&t.dots, &t.slope, &t.curvature, &t.lever, &t.stepped, &t.moved}) {
    if (*array) *array += row;
  }
  return t;
}

void predict(const Block& block, const Request& request, const RowTerms& terms) {
  Lookahead ahead = block.ahead;
  terms.for_each_product(request, [&](const double* parameters, double* out, Index count) {
    // Least squares starts from zero, where the gradient alone will reveal a NaN in X.
    const bool zero =
        request.gram != Gram::none && request.gradient && count == 1 &&
        std::all_of(parameters + block.first_col, parameters + block.first_col + block.X.cols,
                    [](double w) { return w == 0; });
    if (zero) {
      std::fill_n(out, block.X.rows, 0.0);
      return;
    }
    products_for(block.X).multiply(block.X, {parameters + block.first_col, request.layout.width(),
                                             out, terms.stride, count, block.centre, ahead});
    ahead = {};
  });
}

void apply_loss(const Dataset& data, Index begin, Index rows, const Request& request,
                const RowTerms& terms, Sums& sums) {
  const Layout& layout = request.layout;
  const bool softmax = request.loss.traits.softmax;
  const Index n = data.X.rows;
  const double* weight = data.weight ? data.weight + begin : nullptr;
  const auto at = [](auto* array, Index place) { return array ? array + place : nullptr; };
  sums.weight += weight ? total(weight, rows) : static_cast<double>(rows);
  for (Index k = 0; k < (softmax ? 1 : layout.outputs); ++k) {
    const Index line = k * terms.stride, intercept = k * layout.width() + layout.features;
    const bool slopes = layout.features > 0 || softmax || request.flows;
    const LossSums block = kernels<LossKernels>().apply(
        request.loss, {.rows = rows,
                       .outputs = layout.outputs,
                       .dots = layout.features > 0 ? terms.dots + line : nullptr,
                       .intercept = layout.intercept ? &request.x[intercept] : nullptr,
                       .offset = at(data.offset, k * n + begin),
                       .y = data.y + (k < data.targets ? k * n : 0) + begin,
                       .weight = weight,
                       .scale = layout.scale ? request.x.back() : 1,
                       .slope = slopes ? terms.slope + line : nullptr,
                       .curvature = at(terms.curvature, line),
                       .lever = terms.lever,
                       .damping = request.damping,
                       .shrink = request.shrink.empty() ? nullptr : &request.shrink[2 * k],
                       .stride = terms.stride,
                       .intercept_stride = layout.width(),
                       .offset_stride = n});
    sums.value += block.value;
    sums.bulk += block.bulk;
    sums.curved_size += block.curved_size;
    sums.probe += block.probe;
    if (request.gradient && layout.intercept) sums.gradient[intercept] += block.slope;
    if (request.gradient && layout.scale) sums.gradient.back() += block.scale_slope;
  }
  for (Index k = 0; k < layout.outputs && softmax && request.gradient; ++k) {
    add_featureless(layout, k, terms.slope + k * terms.stride, terms, rows, sums.gradient.data());
  }
  if (request.diagonal) add_featureless_diagonal(layout, terms, rows, sums);
  if (!request.step.empty()) measure_reach(request, weight, terms, rows, sums);
  if (!request.directions.empty()) apply_hessian(request, weight, terms, rows, sums);
  if (request.flows) add_flows(request, data.y + begin, terms, rows, sums);
}

void accumulate(const Block& block, const Request& request, const RowTerms& terms, Sums& sums) {
  const Layout& layout = request.layout;
  const ProductKernels& products = products_for(block.X);
  Lookahead ahead = block.ahead;
  const auto add = [&](auto kernel, const double* in, double* out) {
    kernel(block.X, {in, terms.stride, out + block.first_col, layout.width(), layout.outputs,
                     block.centre, ahead});
    ahead = {};
  };
  if (request.gradient) add(products.accumulate, terms.slope, sums.gradient.data());
  if (request.diagonal) add(products.accumulate_squares, terms.curvature, sums.diagonal.data());
  if (!sums.coupling.empty()) add(products.accumulate, terms.curvature, sums.coupling.data());
  for (Index m = 0; m < direction_count(request); ++m) {
    add(products.accumulate, terms.moved + m * layout.outputs * terms.stride,
        &sums.products[m * layout.size()]);
  }
}

void accumulate_grams(const Block& block, const double* weight, const Request& request,
                      const RowTerms& terms, Sums& sums) {
  const Layout& layout = request.layout;
  const Index rows = block.X.rows, outputs = layout.outputs;
  const Index stride = gram_stride(request.gram_size());
  thread_local Buffer buffer;
  double* scratch = buffer.reserve(stride * (kGramRows + 1) + rows);
  double* mixed = scratch + stride * (kGramRows + 1);
  double* gram = sums.gram.data();
  const auto add = [&](const double* weights) {
    if (outputs > 1) poll_interrupt();
    gram_for(block.X).accumulate(
        block.X, {weights, block.centre, layout.intercept, layout.scale ? terms.lever : nullptr,
                  gram, scratch, block.ahead.bytes, request.single});
    gram += stride * stride;
  };
  if (outputs == 1 || request.gram == Gram::per_output) {
    for (Index k = 0; k < outputs; ++k) add(terms.curvature + k * terms.stride);
  } else if (request.gram == Gram::pooled) {
    std::fill_n(mixed, rows, 0.0);
    for (Index k = 0; k < outputs; ++k) {
      const double* curvature = terms.curvature + k * terms.stride;
      add_scaled({mixed, mixed + rows}, 1.0 / outputs, {curvature, curvature + rows});
    }
    add(mixed);
  } else {
    for (Index a = 1; a < outputs; ++a) {
      for (Index b = 0; b < a; ++b) {
        const double *p = terms.lever + a * terms.stride, *q = terms.lever + b * terms.stride;
        for (Index i = 0; i < rows; ++i) mixed[i] = weight_of(weight, i) * p[i] * q[i];
        add(mixed);
      }
    }
  }
}

}  // namespace gdfast
