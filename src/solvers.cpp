// Settings and outcomes, and the solvers for smooth risks.
#include "bindings.hpp"
#include "solvers/nonsmooth/collapsed_scale.hpp"
#include "solvers/smooth/solve.hpp"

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

Outcome solve_smooth(Risk& risk, Vector x0, const Settings& settings,
                     const SmoothOptions& options) {
  require(std::ssize(x0) == risk.size(), "wrong size of x0");
  require(risk.loss.traits.smooth && !risk.proximal.active(), "the risk must be smooth");
  return minding_collapse(risk, std::move(x0), settings, [&](Vector x, const Settings& own) {
    return minimize_smooth(risk, std::move(x), own, options);
  });
}

Outcome newton(Risk& risk, Vector x0, const Settings& settings, const std::string& solver,
               bool cold) {
  const Strategy strategy = solver == "cholesky" ? Strategy::cholesky
                            : solver == "cg"     ? Strategy::conjugate_gradients
                                                 : Strategy::automatic;
  return solve_smooth(risk, std::move(x0), settings, {strategy, 0, cold});
}

Outcome lbfgs(Risk& risk, Vector x0, const Settings& settings, Index memory) {
  return solve_smooth(risk, std::move(x0), settings, {Strategy::lbfgs, memory});
}

}  // namespace

void bind_solvers(py::module_ module) {
  module.def("newton", newton, ReleaseGil());
  module.def("lbfgs", lbfgs, ReleaseGil());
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
