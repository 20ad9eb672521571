// The solvers for piecewise linear and robust losses.
#include "bindings.hpp"
#include "objectives/memory_rows.hpp"
#include "runtime/pool.hpp"
#include "runtime/random.hpp"
#include "solvers/nonsmooth/distinct_rows.hpp"
#include "solvers/nonsmooth/interior_point.hpp"
#include "solvers/nonsmooth/location.hpp"
#include "solvers/nonsmooth/trimmed_fit.hpp"

namespace gdfast {
namespace {

const Dataset& rows_of(const Risk& risk) {
  const Dataset* data = risk.dataset();
  require(data && data->outputs == 1 && (data->X.by_rows || !data->X.sparse()),
          "the rows must be in memory, and dense or CSR");
  return *data;
}

template <auto solver>
Outcome checked(Risk& risk, Vector x0, const Settings& settings) {
  rows_of(risk);
  require(std::ssize(x0) == risk.size(), "wrong number of parameters");
  return solver(risk, std::move(x0), settings);
}

using Strided = py::array_t<double, 0>;

Table table_of(const Strided& array) {
  require(array.flags() & kAligned, "the values must be aligned");
  return {array.data(), array.strides(0) / 8, array.strides(1) / 8};
}

Vector checked_locations(const Strided& y, const py::object& weights, const Loss& loss,
                         bool relative) {
  const Strided shares = weights.is_none() ? y : weights.cast<Strided>();
  require(
      y.ndim() == 2 && shares.ndim() == 2 && std::equal(y.shape(), y.shape() + 2, shares.shape()),
      "y and the weights must be matrices of one shape");
  const Table values = table_of(y), weight = weights.is_none() ? Table{} : table_of(shares);
  const Index rows = y.shape(0), length = y.shape(1);
  const py::gil_scoped_release release;
  return locations(values, weight, rows, length, loss, relative);
}

// Numbers that look uniform on [0, 1), and are equal for equal rows.
Vector row_hashes(const Risk& risk) {
  const Matrix& X = rows_of(risk).X;
  Vector hashes(X.rows);
  parallel_ranges(X.rows, 256, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) hashes[i] = Random{hash_of_row(X, i)}.uniform();
  });
  return hashes;
}

}  // namespace

void bind_nonsmooth(py::module_ module) {
  module.def("interior_point", checked<interior_point>, ReleaseGil());
  module.def("exact_location", checked<exact_location>, ReleaseGil());
  module.def("row_hashes", row_hashes, ReleaseGil());
  module.def("locations", checked_locations);
  module.def(
      "median_and_scale", [](const MemoryRows& rows) { return median_and_scale(*rows.dataset()); },
      ReleaseGil());
  module.def(
      "trimmed_fit",
      [](const Risk& risk, Index least_rows) {
        rows_of(risk);
        return trimmed_fit(risk, least_rows);
      },
      ReleaseGil());
}

}  // namespace gdfast
