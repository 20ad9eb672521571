#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace gdfast;
  bind_runtime(module);
  bind_algebra(module);
  bind_risk(module);
  bind_solvers(module);
  bind_coordinate(module.def_submodule("coordinate"));
  bind_descent(module.def_submodule("descent"));
  bind_nonsmooth(module.def_submodule("nonsmooth"));
  bind_remote(module.def_submodule("remote"));
  bind_stochastic(module.def_submodule("stochastic"));
}
