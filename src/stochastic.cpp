#include "bindings.hpp"

namespace gdfast {

void bind_stochastic(py::module_) {}

}  // namespace gdfast
