#include "bindings.hpp"

namespace gdfast {

void bind_nonsmooth(py::module_) {}

}  // namespace gdfast
