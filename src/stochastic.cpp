// Schedules, update rules and stochastic gradient descent.
#include "bindings.hpp"
#include "solvers/schedule.hpp"
#include "solvers/update_rule.hpp"

namespace gdfast {
namespace {

Schedule make_schedule(double alpha, double tau0, double kappa, const py::object& function) {
  Schedule schedule{alpha, tau0, kappa};
  if (!function.is_none()) {
    schedule.function = [held = hold(function)](Index t) {
      const py::gil_scoped_acquire gil;
      return (*held)(t).cast<double>();
    };
  }
  return schedule;
}

UpdateRule make_update_rule(int kind, double beta, double beta2, double epsilon) {
  return {static_cast<UpdateRule::Kind>(kind), beta, beta2, epsilon};
}

}  // namespace

void bind_stochastic(py::module_ module) {
  py::class_<Schedule>(module, "Schedule").def(py::init(&make_schedule));
  py::class_<UpdateRule>(module, "UpdateRule").def(py::init(&make_update_rule));
}

}  // namespace gdfast
