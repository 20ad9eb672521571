// Threads, the instruction set, Ctrl-C and SciPy's LAPACK.
#include <cstring>

#include "bindings.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/lapack.hpp"
#include "runtime/pool.hpp"

namespace gdfast {
namespace {

void raise_pending_signal() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void* load_from_scipy(const char* name) {
  const py::gil_scoped_acquire gil;
  const py::capsule routine =
      py::module_::import("scipy.linalg.cython_lapack").attr("__pyx_capi__")[name];
  // The capsule's name is the routine's C signature.
  if (!std::strstr(routine.name(), ", int *)")) {
    throw py::import_error("gdfast needs a SciPy whose LAPACK takes 32-bit integers");
  }
  return routine.get_pointer();
}

}  // namespace

void bind_runtime(py::module_ module) {
  set_interrupt_hook(raise_pending_signal);
  set_lapack_loader(load_from_scipy);
  module.def("simd_name", simd_name);
  module.def("cap_simd_level", cap_simd_level);
  module.def("thread_count", thread_count);
  module.def("set_default_threads", set_default_threads);
  module.def("set_local_threads", set_local_threads);
}

}  // namespace gdfast
