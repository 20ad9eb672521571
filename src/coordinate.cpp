// Coordinate methods, in the primal and in the dual.
#include "bindings.hpp"
#include "solvers/coordinate/dual_ascent.hpp"
#include "solvers/coordinate/working_set.hpp"
#include "solvers/nonsmooth/collapsed_scale.hpp"

namespace gdfast {
namespace {

Outcome solve(WorkingSetSolver& solver, Vector x0, const Settings& settings) {
  require(std::ssize(x0) == solver.size(), "wrong number of parameters");
  return solver.solve(std::move(x0), settings);
}

Outcome solve_once(const Risk& risk, Vector x0, const Settings& settings, bool secant) {
  return minding_collapse(risk, std::move(x0), settings, [&](Vector x, const Settings& own) {
    WorkingSetSolver solver(risk, 1, secant);
    return solve(solver, std::move(x), own);
  });
}

Outcome solve_next(WorkingSetSolver& solver, Vector l1, Vector l2, const Settings& settings) {
  require(std::ssize(l1) == solver.size() && l1.size() == l2.size(), "wrong size of l1 or l2");
  require(solver.started(), "there is no solution to go on from");
  solver.set_penalties(std::move(l1), std::move(l2));
  return solver.solve({}, settings);
}

Outcome checked_dual_ascent(Risk& risk, Vector x0, const Settings& settings, std::uint64_t seed) {
  const Dataset* data = risk.dataset();
  require(data && (data->X.by_rows || data->X.cols == 1) && data->X.cols > 0 && data->targets == 1,
          "the rows must be in memory, in C order or CSR");
  require(std::ssize(x0) == risk.size(), "wrong number of parameters");
  return dual_ascent(risk, std::move(x0), settings, seed);
}

}  // namespace

void bind_coordinate(py::module_ module) {
  py::class_<WorkingSetSolver>(module, "WorkingSetSolver")
      .def(py::init([](const Risk& risk, Index solves) {
        const py::gil_scoped_release release;
        return std::make_unique<WorkingSetSolver>(risk, solves);
      }))
      .def("solve", solve, ReleaseGil())
      .def("solve_next", solve_next, ReleaseGil());
  module.def("solve", solve_once, ReleaseGil());
  module.def("dual_ascent", checked_dual_ascent, ReleaseGil());
  module.attr("MAX_GRAM") = kMaxGram;
  module.attr("DUAL_WIDTHS") = py::make_tuple(kDualSparseWidth, kDualDenseWidth);
}

}  // namespace gdfast
