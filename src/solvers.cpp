// Settings and outcomes, and the solvers for smooth risks.
#include "bindings.hpp"
#include "solvers/run.hpp"

namespace gdfast {
namespace {

Settings make_settings(double tol, Index max_iter, double max_time, bool history,
                       const py::object& callback) {
  Settings settings{tol, max_iter, max_time, history};
  if (!callback.is_none()) {
    settings.callback = [held = hold(callback)](const Vector& x, double value, Index iteration) {
      const py::gil_scoped_acquire gil;
      return (*held)(x, value, iteration).cast<bool>();
    };
  }
  return settings;
}

}  // namespace

void bind_solvers(py::module_ module) {
  py::class_<Settings>(module, "Settings").def(py::init(&make_settings));
  py::class_<Outcome>(module, "Outcome")
      .def_readonly("x", &Outcome::x)
      .def_readonly("gradient", &Outcome::gradient)
      .def_readonly("value", &Outcome::value)
      .def_readonly("iterations", &Outcome::iterations)
      .def_readonly("value_count", &Outcome::value_count)
      .def_readonly("gradient_count", &Outcome::gradient_count)
      .def_readonly("history_x", &Outcome::history_x)
      .def_readonly("history_value", &Outcome::history_value)
      .def_property_readonly("verdict", [](const Outcome& outcome) {
        const Verdict& v = outcome.verdict;
        return py::make_tuple(static_cast<int>(v.status), v.message, v.gap, v.certified);
      });
}

}  // namespace gdfast
