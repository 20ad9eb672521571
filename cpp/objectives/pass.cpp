#include "objectives/pass.hpp"

#include <algorithm>

#include "kernels/products.hpp"
#include "kernels/vectors.hpp"
#include "runtime/pool.hpp"

namespace gdfast {

Index Request::gram_count() const {
  const Index k = layout.outputs;
  if (gram == Gram::none) return 0;
  if (gram == Gram::pooled || k == 1) return 1;
  return gram == Gram::per_output ? k : k * (k - 1) / 2;
}

void Sums::reset(const Request& request) {
  const Index size = request.layout.size(), k = request.layout.outputs;
  const Index stride = gram_stride(request.gram_size());
  weight = value = bulk = curved_size = probe = reach = 0;
  gradient.assign(request.gradient ? size : 0, 0);
  diagonal.assign(request.diagonal ? size : 0, 0);
  coupling.assign(request.diagonal && request.layout.intercept ? size : 0, 0);
  gram.assign(request.gram_count() * stride * stride, 0);
  products.assign(request.directions.size(), 0);
  flows.assign(request.flows ? k * (request.loss.traits.softmax ? k : 2) : 0, 0);
}

void Sums::add(std::span<Sums> parts) {
  for (const Sums& part : parts) {
    weight += part.weight;
    value += part.value;
    bulk += part.bulk;
    curved_size += part.curved_size;
    probe += part.probe;
    reach = std::max(reach, part.reach);
  }
  for (const auto field : {&Sums::gradient, &Sums::diagonal, &Sums::coupling, &Sums::gram,
                           &Sums::products, &Sums::flows}) {
    if ((this->*field).empty() || parts.empty()) continue;
    parallel_ranges(std::ssize(this->*field), 1 << 14, [&](Index begin, Index end) {
      for (const Sums& part : parts) {
        add_scaled(Span(this->*field).subspan(begin, end - begin), 1,
                   View(part.*field).subspan(begin));
      }
    });
  }
}

void Sums::normalise() {
  const double factor = 1 / weight;
  for (double* sum : {&value, &bulk, &curved_size}) *sum /= weight;
  std::apply([&](auto&... sums) { (scale(sums, factor), ...); }, vectors());
}

}  // namespace gdfast
