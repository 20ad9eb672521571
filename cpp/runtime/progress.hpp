// Lets a long run show how far it is, at no cost to a short one.
#pragma once

#include <functional>

#include "types.hpp"

namespace gdfast {

// Gets the number of iterations of the current run.
using ProgressHook = std::function<void(Index)>;

// Null if nobody watches the runs on this thread.
inline thread_local const ProgressHook* progress_hook = nullptr;

// Calls the hook about five times a second, once a run has lasted a second.
inline void report_progress(Index iterations, double elapsed, double last_elapsed) {
  if (elapsed < 1 || !progress_hook) return;
  if (static_cast<Index>(5 * elapsed) > static_cast<Index>(5 * last_elapsed)) {
    (*progress_hook)(iterations);
  }
}

}  // namespace gdfast
