#pragma once
// blocks.xxh3, as docs/format.md describes it.

#include <cstdint>
#include <string_view>

#include "base/hash.h"

namespace tokenmill {

inline constexpr std::string_view kBlockChecksumsFile = "blocks.xxh3";

/// One page of memory, so that checking a read brings no more from the disk than the read itself.
inline constexpr std::uint64_t kChecksumBlockBytes = 4096;

using BlockChecksum = std::uint32_t;

inline BlockChecksum checksum_of_block(std::string_view block) {
  return static_cast<BlockChecksum>(hash64_of_block(block));
}

constexpr std::uint64_t blocks_in(std::uint64_t bytes) {
  return bytes / kChecksumBlockBytes + (bytes % kChecksumBlockBytes == 0 ? 0 : 1);
}

}  // namespace tokenmill
