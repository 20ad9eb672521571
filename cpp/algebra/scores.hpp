// The predictions of a linear model for all rows.
#pragma once

#include "data/matrix.hpp"

namespace gdfast {

// out = (X - centre) coef' + intercept, on the thread pool. `coef` has a row for each intercept,
// `coef_stride` apart, and `out` is outputs x rows. `centre` may be empty. Throws
// std::invalid_argument if X is not finite.
void compute_scores(const Matrix& X, const double* coef, Index coef_stride, View intercept,
                    View centre, double* out);

}  // namespace gdfast
