// What the directions without curvature say about a minimum.
#pragma once

#include "solvers/smooth/metric.hpp"

namespace gdfast {

// Whether one of the metric's flat directions moves predictions: then it is flat only because those
// have gone so far that the loss no longer changes.
bool has_saturated_direction(const Risk& risk, const Metric& metric);

// Moves x along the flat directions to the coefficients of least Euclidean norm.
void minimise_norm(const Layout& layout, const Metric& metric, Span x);

}  // namespace gdfast
