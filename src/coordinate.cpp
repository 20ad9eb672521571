#include "bindings.hpp"

namespace gdfast {

void bind_coordinate(py::module_) {}

}  // namespace gdfast
