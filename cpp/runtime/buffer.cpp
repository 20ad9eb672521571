#include "runtime/buffer.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace gdfast {

void Buffer::grow(Index bytes) {
  // Touching fresh memory in huge pages is several times cheaper than in small ones.
  constexpr Index kCacheLine = 64, kHugePage = 2 << 20;
  const Index alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
  const Index size = round_up(bytes, alignment);
  std::size_t space = size + alignment;
  storage_.reset(new std::byte[space]);
  start_ = storage_.get();
  std::align(alignment, size, start_, space);
  capacity_ = size;
#ifdef __linux__
  if (alignment == kHugePage) madvise(start_, size, MADV_HUGEPAGE);
#endif
}

}  // namespace gdfast
