// Lets a long computation be cancelled from outside.
#pragma once

#include <atomic>

namespace gdfast {

// The hook throws if the user wants to stop. It is only called on threads outside the pool.
void set_interrupt_hook(void (*hook)());

// Throws if the computation should end. It costs a clock reading; call it at least every 0.1 s.
void poll_interrupt();

// What poll_interrupt throws on a pool thread, once another thread of its job has failed.
struct Cancelled {};

// Makes poll_interrupt on this thread watch `flag` instead of calling the hook.
void watch_cancellation(const std::atomic<bool>* flag);

}  // namespace gdfast
