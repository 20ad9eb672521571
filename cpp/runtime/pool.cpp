#include "runtime/pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "runtime/interrupt.hpp"

namespace gdfast {
namespace {

using Clock = std::chrono::steady_clock;

// Waking a sleeping thread takes some 50 us, and a solver's passes follow each other within this.
constexpr auto kSpinTime = std::chrono::microseconds(500);
constexpr auto kPollInterval = std::chrono::milliseconds(20);

template <class Condition>
bool spin_until(Condition condition) {
  const auto deadline = Clock::now() + kSpinTime;
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

class Job {
 public:
  Job(Index count, const std::function<void(Index)>& task) : count_(count), task_(task) {}

  void work() {
    guard([&] {
      for (Index i; !failed && (i = next_++) < count_;) task_(i);
    });
  }

  template <class Action>
  void guard(Action action) {
    try {
      action();
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }

  std::atomic<bool> failed = false;
  std::exception_ptr error;

 private:
  const Index count_;
  const std::function<void(Index)>& task_;
  std::atomic<Index> next_ = 0;
};

class Pool {
 public:
  // False if another job holds the pool.
  bool try_run(Job& job, int helpers) {
    if (busy_.exchange(true)) return false;
    job.guard([&] { offer(job, helpers); });
    job.work();
    withdraw(job);
    busy_ = false;
    return true;
  }

 private:
  void offer(Job& job, int helpers) {
    try {
      for (; workers_ < helpers; ++workers_) std::thread(&Pool::serve, this).detach();
    } catch (const std::system_error&) {
      // At the process's thread limit, the threads that exist do the work.
    }
    {
      const std::lock_guard lock(mutex_);
      job_ = &job;
      seats_ = helpers;
    }
    offered_.notify_all();
  }

  // Waits only for workers that have joined, so one that wakes late delays nothing.
  void withdraw(Job& job) {
    {
      const std::lock_guard lock(mutex_);
      seats_ = 0;
    }
    const auto idle = [&] { return active_ == 0; };
    if (spin_until(idle)) return;
    while (!idle()) {
      job.guard(poll_interrupt);
      std::unique_lock lock(mutex_);
      finished_.wait_for(lock, kPollInterval, idle);
    }
  }

  void serve() {
    const auto wanted = [&] { return seats_ > 0; };
    for (;;) {
      const bool woken = spin_until(wanted);
      std::unique_lock lock(mutex_);
      if (woken && !wanted()) continue;
      offered_.wait(lock, wanted);
      --seats_;
      ++active_;
      Job& job = *job_;
      lock.unlock();
      watch_cancellation(&job.failed);
      job.work();
      lock.lock();
      if (--active_ == 0) finished_.notify_one();
    }
  }

  std::atomic<bool> busy_ = false;
  std::atomic<int> seats_ = 0, active_ = 0;
  std::mutex mutex_;
  std::condition_variable offered_, finished_;
  Job* job_ = nullptr;
  int workers_ = 0;
};

// Never destroyed: its threads outlive main. A forked child has none of them and starts afresh.
Pool* pool = [] {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
  return new Pool;
}();

std::atomic<int> process_threads = 1;
thread_local int local_threads = 0;

}  // namespace

int thread_count() { return local_threads > 0 ? local_threads : default_threads(); }
int default_threads() { return process_threads; }
void set_default_threads(int count) { process_threads = std::max(count, 1); }
int set_local_threads(int count) { return std::exchange(local_threads, count); }

void parallel_for(Index count, const std::function<void(Index)>& task) {
  const int helpers = static_cast<int>(std::min<Index>(count, thread_count())) - 1;
  Job job(count, task);
  if (helpers <= 0 || !pool->try_run(job, helpers)) job.work();
  if (job.error) std::rethrow_exception(job.error);
}

void parallel_ranges(Index size, Index grain, const std::function<void(Index, Index)>& task) {
  parallel_for(ceil_div(size, grain), [&](Index i) {
    if (i > 0) poll_interrupt();
    task(i * grain, std::min(size, (i + 1) * grain));
  });
}

}  // namespace gdfast

// threadpoolctl finds these by name.
#ifdef _WIN32
#define GDFAST_EXPORT extern "C" __declspec(dllexport)
#else
#define GDFAST_EXPORT extern "C" __attribute__((visibility("default")))
#endif
GDFAST_EXPORT int gdfast_get_num_threads() { return gdfast::default_threads(); }
GDFAST_EXPORT void gdfast_set_num_threads(int count) { gdfast::set_default_threads(count); }
