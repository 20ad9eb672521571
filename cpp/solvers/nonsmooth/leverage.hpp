// How uncertain a fit to a sample leaves the score of each row.
#pragma once

#include "algebra/design.hpp"

namespace gdfast {

// Estimates sqrt(a' inv(G) a) for each row a of `all`, where G is the sample's Gram matrix under
// the weights (null for ones). It is huge for a row that has a column which the sample missed.
Vector root_leverages(const Design& all, const Design& sample, const double* weight);

}  // namespace gdfast
