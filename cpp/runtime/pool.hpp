// A fork-join thread pool that survives fork() and concurrent callers.
#pragma once

#include <functional>

#include "types.hpp"

namespace gdfast {

// The number of threads that parallel_for would use on this thread.
int thread_count();

// Sets the process-wide count.
void set_default_threads(int count);
int default_threads();

// Overrides the count for the calling thread (0 lifts the override); returns the previous value.
int set_local_threads(int count);

// Calls task(0), ..., task(count - 1) in any order and rethrows the first exception. Tasks must not
// wait for each other: they run in turn on the caller when the pool is busy or the call is nested.
void parallel_for(Index count, const std::function<void(Index)>& task);

// Calls task(begin, end) on consecutive ranges of `grain` items that cover [0, size).
void parallel_ranges(Index size, Index grain, const std::function<void(Index, Index)>& task);

}  // namespace gdfast
