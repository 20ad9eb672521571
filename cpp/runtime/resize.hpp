// Growing a vector by a gigabyte would keep Ctrl-C waiting while the fresh memory is touched.
#pragma once

#include "runtime/interrupt.hpp"
#include "types.hpp"

namespace gdfast {

inline void resize_interruptibly(Vector& values, Index size) {
  constexpr Index kStep = 1 << 20;
  values.reserve(size);
  for (Index reached = std::ssize(values) + kStep; reached < size; reached += kStep) {
    values.resize(reached);
    poll_interrupt();
  }
  values.resize(size);
}

}  // namespace gdfast
