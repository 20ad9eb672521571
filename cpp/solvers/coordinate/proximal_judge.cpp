#include <stdexcept>

#include "solvers/judge.hpp"

namespace gdfast {

std::unique_ptr<Judge> make_proximal_judge(Risk&, double) {
  throw std::logic_error("make_proximal_judge is not written yet");
}

}  // namespace gdfast
