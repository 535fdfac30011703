#pragma once
// Megatron pairs outside any dataset folder, as its own tools write them.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

#include "tokenmill/dataset.h"

namespace tokenmill {

/// Documents `first`, `first + step` and so on, below `end`.
struct DocumentRange {
  std::uint64_t first;
  std::uint64_t end;
  std::uint64_t step = 1;
};

/// Writes some documents of a dataset's first column as a new pair. `poll` may throw to stop the work.
void write_pair(const Dataset& dataset, std::span<const DocumentRange> ranges,
                const std::filesystem::path& prefix, const std::function<void()>& poll);

/// Publishes a pair whose files are synced, and may leave them at `from` too. At every moment `to` has both
/// old files or both new ones. Only on a file system without links can a crash leave the .bin alone.
/// No other process may be publishing to `to`.
void move_pair(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace tokenmill
