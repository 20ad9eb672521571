// Chooses the rows of each epoch.
#pragma once

#include <functional>

#include "runtime/buffer.hpp"
#include "runtime/random.hpp"
#include "solvers/schedule.hpp"

namespace gdfast {

enum class Sampling { shuffle, uniform, cyclic };

// Consecutive draws, and the step size of each batch among them.
struct Draws {
  const Index* rows = nullptr;
  Index count = 0;
  Index known = 0;  // rows[i] can be read, to prefetch, for i < known
  const double* steps = nullptr;
  const double* targets = nullptr;  // of these rows, if the pace asks for them

  // At most `size` draws from `begin` on, without their steps.
  Draws part(Index begin, Index size) const {
    return {rows + begin, size < count - begin ? size : count - begin, known - begin, nullptr,
            targets ? targets + begin : nullptr};
  }
};

// How an epoch is cut up.
struct Pace {
  Index batch_size = 1;
  Index chunk_size = 1;                // rounded up to whole batches
  const Schedule* schedule = nullptr;  // null for no steps
  Index updates = 0;                   // made before this epoch
  // If not null, gathered as the rows are drawn, which spares their consumer a cache miss for each.
  const double* targets = nullptr;
};

class Sampler {
 public:
  // Draws from the rows below `count`, leaving out those where `mask`, if not null, is zero.
  Sampler(Index count, const double* mask, Sampling sampling, std::uint64_t seed);

  // The number of draws in an epoch.
  Index size() const { return size_; }

  // Passes one epoch's draws to `consume`, chunk by chunk, and polls for an interrupt in between.
  // Long chunks are consumed on the pool while the next is drawn, which changes no result.
  void epoch(const Pace& pace, const std::function<void(const Draws&)>& consume);

 private:
  void draw(Index begin, Index end);

  Sampling sampling_;
  Random random_;
  Buffer order_buffer_, population_buffer_;
  Index *order_, *population_;
  Index size_ = 0;
  Vector steps_[2], targets_[2];
};

}  // namespace gdfast
