// Python functions and compiled functions as objectives. Each call gets its own copy of x.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>

#include "bindings.hpp"
#include "solvers/descent/function.hpp"

namespace gdfast {

class PythonFunction final : public Function {
 public:
  // `jac` is None, True or callable; `fun` may be None if only the gradient is known. `checker`
  // converts or refuses what is not a float, an array of the right shape or a pair.
  PythonFunction(const Vector& x0, const py::tuple& shape, py::object fun, py::object jac,
                 py::tuple args, py::object checker)
      : Function(x0, !jac.is_none()),
        fun_(std::move(fun)),
        jac_(std::move(jac)),
        checker_(std::move(checker)),
        scalar_type_(checker_.attr("scalar_type")),
        args_(std::move(args)) {
    Index size = 1;
    for (const py::handle extent : shape) size *= shape_.emplace_back(extent.cast<py::ssize_t>());
    require(size == std::ssize(x0), "the shape does not match x0");
  }

 private:
  double call(View x, Span gradient) override {
    const py::gil_scoped_acquire gil;
    if (jac_.ptr() == Py_True) {
      py::object pair = invoke(fun_, x);
      if (!PyTuple_Check(pair.ptr()) || PyTuple_GET_SIZE(pair.ptr()) != 2) {
        pair = checker_.attr("pair")(pair);
      }
      if (!gradient.empty()) read_gradient(PyTuple_GET_ITEM(pair.ptr(), 1), gradient);
      return read_value(PyTuple_GET_ITEM(pair.ptr(), 0));
    }
    const double value = fun_.is_none() ? 0 : read_value(invoke(fun_, x));
    if (gradient.empty()) return value;
    // Where the function is not defined, its gradient may well raise.
    if (std::isfinite(value)) {
      read_gradient(invoke(jac_, x), gradient);
    } else {
      std::fill(gradient.begin(), gradient.end(), kNaN);
    }
    return value;
  }

  py::object invoke(const py::object& function, View x) const {
    py::object point;
    if (shape_.empty()) {
      point = scalar_type_(x[0]);
    } else {
      Array array(shape_);
      std::copy(x.begin(), x.end(), array.mutable_data());
      point = std::move(array);
    }
    return args_.empty() ? function(point) : function(point, *args_);
  }

  double read_value(py::handle value) const {
    return PyFloat_Check(value.ptr()) ? PyFloat_AS_DOUBLE(value.ptr())
                                      : checker_.attr("value")(value).cast<double>();
  }

  void read_gradient(py::handle returned, Span gradient) const {
    if (gradient.size() == 1 && PyFloat_Check(returned.ptr())) {
      gradient[0] = PyFloat_AS_DOUBLE(returned.ptr());
      return;
    }
    auto array = py::reinterpret_borrow<py::array>(returned);
    if (!Array::check_(returned) ||
        !std::equal(shape_.begin(), shape_.end(), array.shape(), array.shape() + array.ndim())) {
      array = Array(checker_.attr("gradient")(returned));
    }
    require(array.size() == std::ssize(gradient), "wrong size of the gradient");
    std::memcpy(gradient.data(), array.data(), gradient.size_bytes());
  }

  py::object fun_, jac_, checker_, scalar_type_;
  py::tuple args_;
  std::vector<py::ssize_t> shape_;
};

// A C function of (n, x[, gradient][, user_data]).
class Routine {
 public:
  // From a capsule, whether n has 64 bits, and whether the gradient and the user data are taken.
  explicit Routine(const py::tuple& parts)
      : address_(parts[0].cast<py::capsule>().get_pointer()),
        user_data_(PyCapsule_GetContext(parts[0].ptr())),
        wide_(parts[1].cast<bool>()),
        takes_gradient_(parts[2].cast<bool>()),
        takes_data_(parts[3].cast<bool>()) {}

  bool takes_gradient() const { return takes_gradient_; }

  template <class Result>
  Result call(Span x, double* gradient) const {
    return wide_ ? call<Result>(static_cast<std::int64_t>(x.size()), x.data(), gradient)
                 : call<Result>(static_cast<std::int32_t>(x.size()), x.data(), gradient);
  }

 private:
  template <class Result, class Count>
  Result call(Count n, double* x, double* gradient) const {
    const auto with = [this](auto... arguments) {
      return reinterpret_cast<Result (*)(decltype(arguments)...)>(address_)(arguments...);
    };
    if (!takes_gradient_) return takes_data_ ? with(n, x, user_data_) : with(n, x);
    return takes_data_ ? with(n, x, gradient, user_data_) : with(n, x, gradient);
  }

  void *address_, *user_data_;
  bool wide_, takes_gradient_, takes_data_;
};

// The caller keeps the routines alive.
class CompiledFunction final : public Function {
 public:
  CompiledFunction(const Vector& x0, const py::object& fun, const py::object& jac)
      : Function(x0, Routine(fun).takes_gradient() || !jac.is_none()),
        fun_(fun),
        x_(x0.size()),
        unwanted_(x0.size()) {
    if (!jac.is_none()) jac_.emplace(jac);
  }

 private:
  double call(View x, Span gradient) override {
    std::copy(x.begin(), x.end(), x_.begin());
    std::fill(gradient.begin(), gradient.end(), 0.0);
    const double value =
        fun_.call<double>(x_, gradient.empty() ? unwanted_.data() : gradient.data());
    if (jac_ && !gradient.empty()) {
      std::copy(x.begin(), x.end(), x_.begin());
      jac_->call<void>(x_, gradient.data());
    }
    return value;
  }

  Routine fun_;
  std::optional<Routine> jac_;
  Vector x_, unwanted_;
};

}  // namespace gdfast
