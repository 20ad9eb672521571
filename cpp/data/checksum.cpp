#include "data/checksum.hpp"

#include <atomic>
#include <bit>
#include <cstring>

#include "runtime/pool.hpp"

namespace gdfast {
namespace {

using Word = std::uint64_t;

// One-to-one in each argument, so a change of one word always shows. The factor is 2^64 / phi.
Word mix(Word state, Word word) { return std::rotl((state ^ word) * 0x9E3779B97F4A7C15u, 29); }

Word checksum_of_range(const std::byte* bytes, Index size, Word seed) {
  constexpr Index kChains = 8;  // independent, so that the multiplications overlap
  Word chains[kChains] = {};
  const auto absorb = [&](const std::byte* from, Index count) {
    Word words[kChains] = {};
    std::memcpy(words, from, count);
    for (Index k = 0; k < kChains; ++k) chains[k] = mix(chains[k], words[k]);
  };
  constexpr Index kStep = sizeof(chains);
  Index i = 0;
  for (; i + kStep <= size; i += kStep) absorb(bytes + i, kStep);
  absorb(bytes + i, size - i);
  for (const Word chain : chains) seed = mix(seed, chain);
  return seed;
}

}  // namespace

Word checksum(std::span<const std::byte> bytes) {
  std::atomic<Word> total = bytes.size();
  parallel_ranges(std::ssize(bytes), 1 << 19, [&](Index begin, Index end) {
    total += checksum_of_range(bytes.data() + begin, end - begin, begin);
  });
  return total;
}

}  // namespace gdfast
