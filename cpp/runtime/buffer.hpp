// Uninitialised, aligned memory for scratch space and copies of data.
#pragma once

#include <memory>

#include "types.hpp"

namespace gdfast {

class Buffer {
 public:
  // Room for `count` values on a cache-line boundary. Growing discards the contents.
  template <class T = double>
  T* reserve(Index count) {
    const Index bytes = count * static_cast<Index>(sizeof(T));
    if (bytes > capacity_) grow(bytes);
    return static_cast<T*>(start_);
  }

 private:
  void grow(Index bytes);

  std::unique_ptr<std::byte[]> storage_;
  void* start_ = nullptr;
  Index capacity_ = -1;
};

}  // namespace gdfast
