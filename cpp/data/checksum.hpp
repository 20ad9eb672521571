// Tells whether data has changed, at the speed of reading it. Not proof against deliberate edits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace gdfast {

std::uint64_t checksum(std::span<const std::byte> bytes);

}  // namespace gdfast
