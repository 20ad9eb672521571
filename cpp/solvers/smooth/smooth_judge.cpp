#include <stdexcept>

#include "solvers/judge.hpp"

namespace gdfast {

std::unique_ptr<Judge> make_smooth_judge(Risk&, double) {
  throw std::logic_error("make_smooth_judge is not written yet");
}

}  // namespace gdfast
