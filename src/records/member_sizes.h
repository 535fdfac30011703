#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "io/read_at.h"
#include "records/compression.h"

namespace tokenmill {

inline constexpr std::size_t kBgzipHeaderBytes = 18;

/// bgzip writes many small members and then an empty one, which alone shows that none is missing.
bool is_bgzip_block_with_data(std::string_view head);

struct MemberSize {
  std::uint64_t packed = 0;
  std::uint64_t most_text = 0;
};

/// What the headers of the zstd frame or bgzip block at `offset` claim, without decompressing it.
/// Nothing for any other bytes, or where a size passes `limit`.
std::optional<MemberSize> size_of_member(const ReadAt& read_at, std::uint64_t offset, Compression compression,
                                         std::uint64_t limit);

}  // namespace tokenmill
