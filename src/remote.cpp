#include "bindings.hpp"

namespace gdfast {

void bind_remote(py::module_) {}

}  // namespace gdfast
