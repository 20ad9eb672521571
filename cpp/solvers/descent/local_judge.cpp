#include <stdexcept>

#include "solvers/judge.hpp"

namespace gdfast {

std::unique_ptr<Judge> make_local_judge(Objective&, double) {
  throw std::logic_error("make_local_judge is not written yet");
}

}  // namespace gdfast
