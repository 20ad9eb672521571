// Users' functions, gradient descent, L-BFGS and the test for a local minimum.
#include "bindings.hpp"
#include "objectives/risk.hpp"
#include "runtime/progress.hpp"
#include "solvers/descent/gradient_descent.hpp"
#include "solvers/descent/local_judge.hpp"
#include "solvers/descent/quasi_newton.hpp"
#include "user_functions.hpp"

namespace gdfast {
namespace {

void require_fit(const Objective& objective, const Vector& x) {
  require(std::ssize(x) == objective.size(), "wrong number of parameters");
}

// Takes the place of ReleaseGil. A Python function of few variables keeps the lock: the work
// between its calls is slight, and winning the lock back from a busy thread takes 5 ms each time.
class ReleaseGilFor {
 public:
  explicit ReleaseGilFor(const Objective& objective) {
    if (objective.size() > 1000 || !dynamic_cast<const PythonFunction*>(&objective))
      release_.emplace();
  }

 private:
  std::optional<py::gil_scoped_release> release_;
};

Outcome descend(Objective& objective, Vector x0, const Settings& settings, const Schedule* schedule,
                UpdateRule rule, int stop, bool blind, const py::object& smoothness) {
  require_fit(objective, x0);
  Descent descent{std::nullopt, rule, static_cast<StopRule>(stop), blind};
  if (schedule) descent.schedule = *schedule;
  if (!smoothness.is_none()) {
    descent.smoothness = [&smoothness] {
      const py::gil_scoped_acquire gil;
      return smoothness().cast<double>();
    };
  }
  const ReleaseGilFor release(objective);
  return gradient_descent(objective, std::move(x0), settings, descent);
}

Outcome lbfgs(Objective& objective, Vector x0, const Settings& settings, Index memory) {
  require_fit(objective, x0);
  const ReleaseGilFor release(objective);
  return quasi_newton(objective, std::move(x0), settings, memory);
}

// The status of a run that ended at x, and whether x is a maximum.
std::pair<int, bool> classify(Objective& objective, Vector x, double tol) {
  require_fit(objective, x);
  Risk* risk = dynamic_cast<Risk*>(&objective);
  if (risk) {
    risk->centre_columns();
    risk->from_user(x);
  }
  const Point point = objective.at(std::move(x));
  if (risk && risk->loss.traits.convex) {
    return {static_cast<int>(make_judge(objective, tol)->conclude(point).status), false};
  }
  LocalJudge judge(objective, tol);
  const Status status = judge.classify(point);
  return {static_cast<int>(status), judge.last_survey().shape == Survey::Shape::maximum};
}

// While it lives, long runs on this thread report to a Python function.
class ProgressWatch {
 public:
  explicit ProgressWatch(const py::object& report)
      : hook_([held = hold(report)](Index iterations) {
          const py::gil_scoped_acquire gil;
          (*held)(iterations);
        }) {}

  void enter() { outer_ = std::exchange(progress_hook, &hook_); }
  void exit(const py::args&) { progress_hook = outer_; }

 private:
  ProgressHook hook_;
  const ProgressHook* outer_ = nullptr;
};

}  // namespace

void bind_descent(py::module_ module) {
  py::classh<PythonFunction, Objective>(module, "PythonFunction")
      .def(py::init<const Vector&, const py::tuple&, py::object, py::object, py::tuple,
                    py::object>());
  py::classh<CompiledFunction, Objective>(module, "CompiledFunction")
      .def(py::init<const Vector&, const py::object&, const py::object&>());
  py::class_<ProgressWatch>(module, "ProgressWatch")
      .def(py::init<const py::object&>())
      .def("__enter__", &ProgressWatch::enter)
      .def("__exit__", &ProgressWatch::exit);
  module.def("gradient_descent", descend);
  module.def("lbfgs", lbfgs);
  module.def("classify", classify, ReleaseGil());
}

}  // namespace gdfast
