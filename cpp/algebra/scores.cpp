#include "algebra/scores.hpp"

#include <algorithm>
#include <atomic>

#include "kernels/products.hpp"
#include "runtime/pool.hpp"

namespace gdfast {

void compute_scores(const Matrix& X, const double* coef, Index coef_stride, View intercept,
                    View centre, double* out) {
  if (X.rows == 0) return;
  const Index outputs = std::ssize(intercept);
  const Vector zeros(centre.empty() && !X.sparse() ? X.cols : 0);
  const double* shift = centre.empty() ? zeros.data() : centre.data();
  // Tasks of about a megabyte; CSC cannot be cut into rows.
  const Index fitting = round_up(1 + (X.rows << 17) / (X.stored() + X.rows), 8);
  const Index grain = X.by_rows ? fitting : X.sparse() ? X.rows : std::max<Index>(fitting, 1024);
  std::atomic<bool> finite = true;
  parallel_ranges(X.rows, grain, [&](Index begin, Index end) {
    const Matrix rows = X.slice_rows(begin, end);
    const Index ahead = X.by_rows ? 8 * X.stride * X.value_size() + 2048 : 512;
    products_for(X).multiply(rows,
                             {coef, coef_stride, out + begin, X.rows, outputs, shift, {ahead}});
    bool spoilt = false;
    for (Index k = 0; k < outputs; ++k) {
      for (double& score : Span(out + k * X.rows + begin, end - begin)) {
        spoilt |= score - score != 0;
        score += intercept[k];
      }
    }
    if (spoilt) finite = false;
  });
  if (!finite) check_finite(X);
}

}  // namespace gdfast
