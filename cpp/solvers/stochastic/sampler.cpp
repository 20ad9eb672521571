#include "solvers/stochastic/sampler.hpp"

#include <algorithm>

#include "runtime/interrupt.hpp"
#include "runtime/pool.hpp"

namespace gdfast {
namespace {

// Drawing fewer rows takes less time than handing the task to a thread.
constexpr Index kRowsWorthAThread = 2048;

}  // namespace

Sampler::Sampler(Index count, const double* mask, Sampling sampling, std::uint64_t seed)
    : sampling_(sampling), random_{seed} {
  order_ = population_ = order_buffer_.reserve<Index>(count);
  if (sampling == Sampling::uniform) population_ = population_buffer_.reserve<Index>(count);
  Index size = 0;
  for (Index row = 0; row < count; ++row) {
    if (!mask || mask[row] != 0) population_[size++] = row;
  }
  size_ = size;
}

// Writes nothing below `begin`, so that those draws can be read meanwhile.
void Sampler::draw(Index begin, Index end) {
  if (sampling_ == Sampling::cyclic) return;
  Random random = random_;
  const Index size = size_;
  for (Index i = begin; i < end; ++i) {
    if (sampling_ == Sampling::uniform) {
      order_[i] = population_[random.below(size)];
    } else {
      std::swap(order_[i], order_[i + random.below(size - i)]);  // Fisher and Yates
    }
  }
  random_ = random;
}

void Sampler::epoch(const Pace& pace, const std::function<void(const Draws&)>& consume) {
  const Index chunk = round_up(pace.chunk_size, pace.batch_size);
  const auto prepare = [&](Index begin) {
    const Index count = std::min(chunk, size_ - begin);
    if (count <= 0) return Draws{};
    draw(begin, begin + count);
    Vector& steps = steps_[begin / chunk % 2];
    steps.resize(pace.schedule ? ceil_div(count, pace.batch_size) : 0);
    Index t = pace.updates + begin / pace.batch_size;
    for (double& step : steps) step = (*pace.schedule)(++t);
    Vector& targets = targets_[begin / chunk % 2];
    targets.resize(pace.targets ? count : 0);
    for (Index i = 0; i < std::ssize(targets); ++i) targets[i] = pace.targets[order_[begin + i]];
    return Draws{order_ + begin, count, count, steps.data(),
                 pace.targets ? targets.data() : nullptr};
  };
  // A user's function stays on the calling thread.
  const bool overlap =
      pace.chunk_size >= kRowsWorthAThread && !(pace.schedule && pace.schedule->function);
  Draws next = prepare(0);
  for (Index end = chunk; next.count > 0; end += chunk) {
    const Draws now = next;
    const auto task = [&](Index which) {
      if (which == 0) return consume(now);
      next = prepare(end);
    };
    if (overlap && end < size_) {
      parallel_for(2, task);
    } else {
      task(0);
      task(1);
    }
    if (next.count > 0) poll_interrupt();
  }
}

}  // namespace gdfast
