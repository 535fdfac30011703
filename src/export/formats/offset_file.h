#pragma once
// The file of MDS and of litdata: u32 n, n + 1 u32 offsets from the file's start, a preamble, and n samples.

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "export/job.h"

namespace tokenmill::exporting {

struct OffsetFile {
  std::uint64_t bytes = 0;
  std::uint64_t tokens = 0;
  /// Of the samples.
  std::string hash;
};

/// `encode` appends one sample, on any thread.
OffsetFile write_offset_file(Job& job, const Shard& shard, const std::filesystem::path& name,
                             std::string_view preamble,
                             FunctionRef<void(std::span<const RowSpan>, Bytes&)> encode);

}  // namespace tokenmill::exporting
