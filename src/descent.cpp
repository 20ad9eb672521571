#include "bindings.hpp"

namespace gdfast {

void bind_descent(py::module_) {}

}  // namespace gdfast
