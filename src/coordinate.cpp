// Coordinate methods, in the primal and in the dual.
#include "bindings.hpp"
#include "solvers/coordinate/working_set.hpp"

namespace gdfast {
namespace {

Outcome solve(WorkingSetSolver& solver, Vector x0, const Settings& settings) {
  require(std::ssize(x0) == solver.size(), "wrong number of parameters");
  return solver.solve(std::move(x0), settings);
}

Outcome solve_next(WorkingSetSolver& solver, Vector l1, Vector l2, const Settings& settings) {
  require(std::ssize(l1) == solver.size() && l1.size() == l2.size(), "wrong size of l1 or l2");
  require(solver.started(), "there is no solution to go on from");
  solver.set_penalties(std::move(l1), std::move(l2));
  return solver.solve({}, settings);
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
  module.attr("MAX_GRAM") = kMaxGram;
}

}  // namespace gdfast
