#include "solvers/nonsmooth/leverage.hpp"

#include <cmath>

#include "algebra/shifted_cholesky.hpp"
#include "runtime/random.hpp"

namespace gdfast {

Vector root_leverages(const Design& all, const Design& sample, const double* weight) {
  // Projections on this many random directions give a length to within a quarter or so.
  constexpr Index kDirections = 8;
  const Index d = all.size();
  Vector gram = sample.gram(weight ? weight : Vector(sample.rows(), 1.0).data());
  for (Index j = 0; j < d; ++j) gram[j * d + j] += 1e-12 * gram[j * d + j] + 1e-200;
  const ShiftedCholesky factor(gram, d);
  Vector directions(kDirections * d);
  Random random;
  for (double& entry : directions) entry = (random.uniform() - 0.5) * std::sqrt(12.0 / kDirections);
  for (Index k = 0; k < kDirections; ++k)
    factor.solve_lower_transposed(Span(directions).subspan(k * d, d));
  return all.row_lengths(directions);
}

}  // namespace gdfast
