// The solvers for piecewise linear and robust losses.
#include "bindings.hpp"
#include "solvers/nonsmooth/interior_point.hpp"

namespace gdfast {
namespace {

Outcome checked_interior_point(Risk& risk, Vector x0, const Settings& settings) {
  const Dataset* data = risk.dataset();
  require(data && data->outputs == 1 && (data->X.by_rows || !data->X.sparse()),
          "the rows must be in memory, and dense or CSR");
  require(std::ssize(x0) == risk.size(), "wrong number of parameters");
  return interior_point(risk, std::move(x0), settings);
}

}  // namespace

void bind_nonsmooth(py::module_ module) {
  module.def("interior_point", checked_interior_point, ReleaseGil());
}

}  // namespace gdfast
