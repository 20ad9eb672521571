// Views of the user's arrays, and risks over them. Nothing here trusts a shape or an index.
#include "objectives/risk.hpp"

#include "bindings.hpp"
#include "kernels/products.hpp"
#include "objectives/duality.hpp"
#include "objectives/memory_rows.hpp"
#include "solvers/smooth/metric.hpp"

namespace gdfast {
namespace {

template <class T>
bool holds(const py::array& array) {
  return array.dtype().equal(py::dtype::of<T>()) &&
         reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) == 0;
}

bool is_c_order(const py::array& array) { return array.flags() & py::array::c_style; }

void set_values(Matrix& X, const py::array& values) {
  X.single = holds<float>(values);
  require(X.single || holds<double>(values), "X must hold aligned float32 or float64 values");
  X.values = values.data();
}

Matrix dense_view(const py::array& values) {
  require(values.ndim() == 2, "X must have two dimensions");
  Matrix X{.rows = values.shape(0), .cols = values.shape(1)};
  X.by_rows = is_c_order(values) && X.cols != 1;
  require(X.by_rows || (values.flags() & py::array::f_style), "X must be contiguous");
  set_values(X, values);
  X.stride = X.line_length();
  return X;
}

// `parts` is (data, indices, indptr, rows, cols, by_rows).
Matrix sparse_view(const py::tuple& parts, bool& canonical) {
  const auto array = [&](int i) {
    require(py::isinstance<py::array>(parts[i]), "a sparse X must be made of arrays");
    const auto part = parts[i].cast<py::array>();
    require(part.ndim() == 1 && is_c_order(part), "the arrays of a sparse X must be contiguous");
    return part;
  };
  const py::array values = array(0), indices = array(1), starts = array(2);
  Matrix X{.rows = parts[3].cast<Index>(),
           .cols = parts[4].cast<Index>(),
           .by_rows = parts[5].cast<bool>()};
  set_values(X, values);
  X.wide_indices = holds<std::int64_t>(indices) && holds<std::int64_t>(starts);
  require(X.wide_indices || (holds<std::int32_t>(indices) && holds<std::int32_t>(starts)),
          "X.indices and X.indptr must both be int32 or both int64");
  require(X.rows >= 0 && X.cols >= 0 && starts.size() == X.lines() + 1,
          "X.indptr does not match the shape of X");
  X.indices = indices.data();
  X.starts = starts.data();
  const Index capacity = std::min(values.size(), indices.size());
  const py::gil_scoped_release release;
  canonical = check_structure(X, capacity);
  return X;
}

const double* column_view(const py::object& object, Index size) {
  if (object.is_none()) return nullptr;
  require(py::isinstance<py::array>(object), "y, sample_weight and offset must be arrays");
  const auto array = object.cast<py::array>();
  require(holds<double>(array) && is_c_order(array) && array.size() == size,
          "y, sample_weight and offset must be contiguous float64 arrays that match X");
  return static_cast<const double*>(array.data());
}

std::shared_ptr<MemoryRows> make_rows(const py::object& X, const py::object& y,
                                      const py::object& weight, const py::object& offset,
                                      Index outputs, Index targets) {
  require(outputs >= 1 && (targets == 1 || targets == outputs) && !y.is_none(), "bad targets");
  Dataset data;
  data.X = matrix_view(X);
  data.outputs = outputs;
  data.targets = targets;
  data.y = column_view(y, targets * data.X.rows);
  data.weight = column_view(weight, data.X.rows);
  data.offset = column_view(offset, outputs * data.X.rows);
  data.owner = hold(py::make_tuple(X, y, weight, offset));
  return std::make_shared<MemoryRows>(std::move(data));
}

Risk make_risk(std::shared_ptr<RowSource> rows, const Loss& loss, Index features, Index outputs,
               bool intercept, Vector l2, double scale_floor) {
  const Layout layout{features, outputs, intercept, loss.traits.fits_scale};
  const Dataset* data = rows->dataset();
  require(!data || (data->X.cols == features && data->outputs == outputs),
          "the rows do not match the model");
  require(layout.size() > 0 && std::ssize(l2) == layout.size(), "l2 does not match the model");
  Risk risk(std::move(rows), loss, layout, std::move(l2));
  risk.scale_floor = scale_floor;
  return risk;
}

void set_proximal(Objective& objective, Vector l1, Vector lower, Vector upper) {
  const auto fits = [&](const Vector& v) { return v.empty() || std::ssize(v) == objective.size(); };
  require(fits(l1) && fits(lower) && lower.size() == upper.size(), "wrong size of l1 or bounds");
  objective.proximal = {std::move(l1), std::move(lower), std::move(upper)};
}

std::pair<double, Array> evaluate(Objective& objective, const Array& point, bool with_gradient) {
  require(point.size() == objective.size(), "wrong number of parameters");
  Array result(with_gradient ? point.size() : 0);
  const View x(point.data(), point.size());
  const Span gradient(result.mutable_data(), result.size());
  double value = 0;
  {
    const py::gil_scoped_release release;
    value = objective.evaluate(x, gradient) + objective.proximal.value(x);
  }
  return {value, std::move(result)};
}

Vector exact_hessian_products(Risk& risk, const Vector& x, const Vector& directions) {
  require(std::ssize(x) == risk.size() && directions.size() % x.size() == 0, "wrong size");
  return hessian_products(risk, {.x = x, .damping = -1}, directions);
}

// The first output's Hessian without the penalty, for centred columns, and the centre.
std::pair<Vector, Vector> centred_hessian(Risk risk, Vector x) {
  require(std::ssize(x) == risk.size(), "wrong number of parameters");
  risk.centre_columns();
  risk.from_user(x);
  const Index n = risk.layout.width() + risk.layout.scale, stride = gram_stride(n);
  const Vector& gram = risk.sum({.x = x, .gradient = false, .gram = Gram::pooled}).gram;
  Vector hessian(n * n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) hessian[i * n + j] = hessian[j * n + i] = gram[i * stride + j];
  }
  return {std::move(hessian), risk.centre};
}

double checked_duality_gap(Risk& risk, Vector x) {
  require(std::ssize(x) == risk.size(), "wrong number of parameters");
  risk.centre_columns();
  risk.from_user(x);
  return duality_gap(risk, x);
}

}  // namespace

Matrix matrix_view(const py::object& X) {
  if (py::isinstance<py::array>(X)) return dense_view(X);
  bool canonical = true;
  const Matrix view = sparse_view(X, canonical);
  require(canonical, "the indices of X were changed after the risk was made; make a new risk");
  return view;
}

void bind_risk(py::module_ module) {
  py::class_<LossTraits>(module, "LossTraits")
      .def_readonly("convex", &LossTraits::convex)
      .def_readonly("smooth", &LossTraits::smooth)
      .def_readonly("quadratic", &LossTraits::quadratic)
      .def_readonly("fits_scale", &LossTraits::fits_scale)
      .def_readonly("max_curvature", &LossTraits::max_curvature);
  py::class_<Loss>(module, "Loss").def(py::init(&make_loss)).def_readonly("traits", &Loss::traits);

  module.def("duality_gap", checked_duality_gap, ReleaseGil());
  module.def("is_canonical", [](const py::tuple& parts) {
    bool canonical = true;
    sparse_view(parts, canonical);
    return canonical;
  });
  py::classh<RowSource>(module, "RowSource")
      .def("check_finite", &RowSource::check_finite, ReleaseGil())
      .def("typical_row", &RowSource::typical_row, ReleaseGil());
  py::classh<MemoryRows, RowSource>(module, "MemoryRows").def(py::init(&make_rows));

  py::classh<Objective>(module, "Objective")
      .def("set_proximal", set_proximal)
      .def("evaluate", evaluate);
  py::classh<Risk, Objective>(module, "Risk")
      .def(py::init(&make_risk))
      .def("centred_hessian", centred_hessian, ReleaseGil())
      .def("hessian_products", exact_hessian_products, ReleaseGil())
      .def(
          "column_variances",
          [](Risk risk) {
            risk.layout.intercept = true;
            risk.centre_columns();
            return risk.column_moments().square;
          },
          ReleaseGil());
}

}  // namespace gdfast
