// What the binding files share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "data/matrix.hpp"

namespace py = pybind11;

namespace gdfast {

inline constexpr int kAligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;
using Array = py::array_t<double, py::array::c_style | py::array::forcecast | kAligned>;
using ReleaseGil = py::call_guard<py::gil_scoped_release>;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

// Keeps a Python object alive from C++; any thread may drop the last reference.
inline std::shared_ptr<py::object> hold(py::object object) {
  return {new py::object(std::move(object)), [](py::object* held) {
            const py::gil_scoped_acquire gil;
            delete held;
          }};
}

// A checked view of what gdfast._arrays.core_view returns.
Matrix matrix_view(const py::object& X);

void bind_runtime(py::module_ module);
void bind_algebra(py::module_ module);
void bind_risk(py::module_ module);
void bind_solvers(py::module_ module);
void bind_coordinate(py::module_ module);
void bind_descent(py::module_ module);
void bind_nonsmooth(py::module_ module);
void bind_remote(py::module_ module);
void bind_stochastic(py::module_ module);

}  // namespace gdfast

// A Vector is copied from any array, flattened, and to a new 1-D array.
template <>
struct py::detail::type_caster<gdfast::Vector> {
  PYBIND11_TYPE_CASTER(gdfast::Vector, const_name("numpy.ndarray"));

  bool load(handle source, bool) {
    const auto array = gdfast::Array::ensure(source);
    if (array) value.assign(array.data(), array.data() + array.size());
    return static_cast<bool>(array);
  }

  static handle cast(const gdfast::Vector& vector, return_value_policy, handle) {
    return gdfast::Array(std::ssize(vector), vector.data()).release();
  }
};
