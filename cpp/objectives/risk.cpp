#include "objectives/risk.hpp"

#include "kernels/row_losses.hpp"
#include "kernels/vectors.hpp"
#include "objectives/memory_rows.hpp"

namespace gdfast {

Risk::Risk(std::shared_ptr<RowSource> rows, Loss loss, Layout layout, Vector l2)
    : loss(loss), layout(layout), l2(std::move(l2)), rows_(std::move(rows)) {
  const Dataset* data = dataset();
  if (data && layout.features == 0 && layout.size() == 1 && data->X.rows <= 4096 && !data->weight) {
    few_targets_ = data;
  }
}

double Risk::evaluate(View x, Span gradient) {
  if (!few_targets_) return penalise(sum({.x = x, .gradient = !gradient.empty()}), x, gradient);
  // Planning a pass would take longer than making it.
  ++value_count;
  const Dataset& data = *few_targets_;
  const LossSums sums = kernels<LossKernels>().apply(
      loss, {.rows = data.X.rows, .intercept = x.data(), .offset = data.offset, .y = data.y});
  const auto rows = static_cast<double>(data.X.rows);
  if (!gradient.empty()) {
    ++gradient_count;
    gradient[0] = sums.slope / rows;
  }
  return sums.value / rows;
}

const Sums& Risk::sum(Request request) {
  request.loss = loss;
  request.layout = layout;
  request.centre = centre;
  rows_->sum(request, sums_);
  ++value_count;
  gradient_count += request.gradient;
  // A NaN or infinity in X spoils a dot product, but so may an overflow.
  if (!known_finite_ &&
      (std::isnan(sums_.probe) || (request.gram != Gram::none && !all_finite(sums_.gradient)))) {
    rows_->check_finite();
  }
  known_finite_ = true;
  sums_.normalise();
  if (std::isnan(sums_.probe)) sums_.value = kNaN;
  if (layout.scale && !(request.x.back() > 0)) sums_.value = kInfinity;
  return sums_;
}

double Risk::penalise(const Sums& sums, View x, Span gradient) const {
  for (Index j = 0; j < std::ssize(gradient); ++j)
    gradient[j] = sums.gradient[j] + 2 * l2[j] * x[j];
  return sums.value + l2_penalty(x);
}

double Risk::l2_penalty(View x) const {
  const Index n = size();
  // Four sums, so that the additions overlap.
  double penalty[4] = {};
  Index j = 0;
  for (; j + 4 <= n; j += 4) {
    for (Index i = 0; i < 4; ++i) penalty[i] += l2[j + i] * x[j + i] * x[j + i];
  }
  for (; j < n; ++j) penalty[0] += l2[j] * x[j] * x[j];
  return (penalty[0] + penalty[1]) + (penalty[2] + penalty[3]);
}

bool Risk::has_free_intercepts() const {
  for (Index k = 0; k < layout.outputs && layout.intercept && proximal.bounded(); ++k) {
    const Index j = k * layout.width() + layout.features;
    if (proximal.lower[j] > -kInfinity || proximal.upper[j] < kInfinity) return false;
  }
  return layout.intercept;
}

void Risk::centre_columns() {
  if (centred_ || !has_free_intercepts()) return;
  centred_ = true;
  centre = rows_->typical_row();
}

void Risk::from_user(Span x) const {
  for (Index k = 0; k < layout.outputs && !centre.empty(); ++k) {
    const Span row = x.subspan(k * layout.width(), layout.width());
    row.back() += dot(centre, row);
  }
}

void Risk::to_user(Span x) const {
  double total = 0;
  for (Index k = 0; k < layout.outputs && layout.intercept; ++k) {
    const Span row = x.subspan(k * layout.width(), layout.width());
    total += row.back() -= dot(centre, row);
  }
  // Softmax intercepts are reported with a sum of zero.
  for (Index k = 0; k < layout.outputs && loss.traits.softmax && centred_; ++k) {
    x[(k + 1) * layout.width() - 1] -= total / layout.outputs;
  }
}

void Risk::gradient_to_user(Span gradient) const {
  for (Index k = 0; k < layout.outputs && !centre.empty(); ++k) {
    const Span row = gradient.subspan(k * layout.width(), layout.width());
    add_scaled(row.first(layout.features), row.back(), centre);
  }
}

ColumnMoments Risk::column_moments() {
  // Half the squared loss has curvature 1, so its Hessian holds the moments.
  const Layout one_output{layout.features, 1, layout.intercept, false};
  const Vector origin(one_output.size());
  Risk plain(rows_, make_loss("squared", 0.5), one_output, origin);
  plain.centre = centre;
  const Sums& sums = plain.sum({.x = origin, .gradient = false, .diagonal = true});
  ++value_count;
  ColumnMoments moments{Vector(layout.features), Vector(layout.features)};
  for (Index j = 0; j < layout.features; ++j) {
    const double mean = layout.intercept ? sums.coupling[j] : 0;
    const double square = sums.diagonal[j] - mean * mean;
    moments.mean[j] = mean;
    // What is left of a constant column is rounding.
    moments.square[j] = square > 64 * kEpsilon * sums.diagonal[j] ? square : 0;
  }
  return moments;
}

Risk Risk::over(Dataset data) const { return over(std::make_shared<MemoryRows>(std::move(data))); }

Risk Risk::over(std::shared_ptr<RowSource> rows) const {
  Risk other(std::move(rows), loss, layout, l2);
  other.proximal = proximal;
  other.centre = centre;
  other.roundings = roundings;
  other.centred_ = centred_;
  other.scale_floor = scale_floor;
  other.known_finite_ = known_finite_;
  return other;
}

}  // namespace gdfast
