// The three stages of a pass over some rows: predict, apply the loss, accumulate.
#pragma once

#include "kernels/products.hpp"
#include "objectives/pass.hpp"
#include "runtime/buffer.hpp"

namespace gdfast {

// Numbers for each output of each row of a block, in arrays of outputs x stride.
struct RowTerms {
  Index stride = 0;
  double* dots = nullptr;       // X w
  double* slope = nullptr;      // weighted
  double* curvature = nullptr;  // weighted
  double* lever = nullptr;      // see LossBlock
  double* stepped = nullptr;    // X times the request's step
  double* moved = nullptr;      // X times each direction, and then weighted by the Hessian

  RowTerms(Buffer& buffer, const Request& request, Index rows);
  // The same arrays, from `row` on.
  RowTerms from(Index row) const;
  // Calls f(parameters, array, count) for each set of vectors that X multiplies.
  template <class F>
  void for_each_product(const Request& request, F&& f) const {
    const Layout& layout = request.layout;
    f(request.x.data(), dots, layout.outputs);
    if (!request.step.empty()) f(request.step.data(), stepped, layout.outputs);
    for (Index m = 0; m * layout.size() < std::ssize(request.directions); ++m) {
      f(&request.directions[m * layout.size()], moved + m * layout.outputs * stride,
        layout.outputs);
    }
  }
};

// X is a block of rows, and of columns from `first_col` on. `centre` is for those columns.
struct Block {
  Matrix X;
  Index first_col;
  const double* centre;
  Lookahead ahead{};
};

void predict(const Block& block, const Request& request, const RowTerms& terms);

// Adds what needs no features: the value, and the entries of intercepts and the scale.
void apply_loss(const Dataset& data, Index begin, Index rows, const Request& request,
                const RowTerms& terms, Sums& sums);

void accumulate(const Block& block, const Request& request, const RowTerms& terms, Sums& sums);

// The block must have all columns; `weight` is that of its rows, or null.
void accumulate_grams(const Block& block, const double* weight, const Request& request,
                      const RowTerms& terms, Sums& sums);

}  // namespace gdfast
