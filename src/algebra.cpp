// Products and factorisations that predictions and cross-validation call from Python.
#include "algebra/cholesky.hpp"
#include "algebra/design.hpp"
#include "algebra/scores.hpp"
#include "bindings.hpp"

namespace gdfast {
namespace {

Array scores(const py::object& X, const Array& coef, const Vector& intercept) {
  const Matrix view = matrix_view(X);
  require(coef.size() == view.cols * std::ssize(intercept), "coef does not match X");
  Array result({std::ssize(intercept), view.rows});
  double* out = result.mutable_data();
  {
    const py::gil_scoped_release release;
    compute_scores(view, coef.data(), view.cols, intercept, {}, out);
  }
  return result;
}

// The inner products of the rows, which are centred first if they are dense.
Array row_gram(const py::object& X, const Vector& centre) {
  const Matrix view = matrix_view(X);
  require(std::ssize(centre) == view.cols && (view.by_rows || !view.sparse()),
          "X must be dense or CSR, with a centre for each column");
  const Index n = view.rows;
  Array result({n, n});
  double* out = result.mutable_data();
  {
    const py::gil_scoped_release release;
    const Vector lower = Design(view, centre, false).row_gram(Vector(view.cols, 1));
    parallel_ranges(n, 64, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) std::copy_n(&lower[i * n], i + 1, out + i * n);
      for (Index j = begin + 1; j < n; ++j) {
        for (Index i = begin; i < std::min(end, j); ++i) out[i * n + j] = lower[j * n + i];
      }
    });
  }
  return result;
}

py::object inverse_root(const Array& matrix, const Vector& diagonal) {
  const Index n = std::ssize(diagonal);
  require(matrix.size() == n * n, "the diagonal does not match the matrix");
  Array result({n, n});
  const View in(matrix.data(), n * n);
  const Span out(result.mutable_data(), n * n);
  bool definite = false;
  {
    const py::gil_scoped_release release;
    definite = inverse_cholesky(in, diagonal, out);
  }
  return definite ? py::object(result) : py::none();
}

}  // namespace

void bind_algebra(py::module_ module) {
  module.def("scores", scores);
  module.def("row_gram", row_gram);
  module.def("inverse_root", inverse_root);
}

}  // namespace gdfast
