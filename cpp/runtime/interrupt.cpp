#include "runtime/interrupt.hpp"

#include <chrono>

namespace gdfast {
namespace {

using Clock = std::chrono::steady_clock;

// The hook may wait 5 ms for the interpreter lock, so it is called ten times a second at most.
constexpr auto kHookInterval = std::chrono::milliseconds(100);

void (*interrupt_hook)() = nullptr;
thread_local const std::atomic<bool>* cancellation = nullptr;
thread_local Clock::time_point last_call;

}  // namespace

void set_interrupt_hook(void (*hook)()) { interrupt_hook = hook; }

void watch_cancellation(const std::atomic<bool>* flag) { cancellation = flag; }

void poll_interrupt() {
  if (cancellation) {
    if (cancellation->load(std::memory_order_relaxed)) throw Cancelled{};
    return;
  }
  const auto now = Clock::now();
  if (now - last_call < kHookInterval) return;
  last_call = now;
  if (interrupt_hook) interrupt_hook();
}

}  // namespace gdfast
