#pragma once

#include <cstdint>
#include <optional>

#include "store/roles.h"
#include "tokenmill/build.h"

namespace tokenmill {

/// What the process holds now.
std::uint64_t resident_bytes();
/// Of the machine, or of the container or job.
std::uint64_t installed_bytes();

/// Shares a build's memory out. While it lives, it also bounds the tokenizer's cache.
class MemoryPlan {
 public:
  /// Throws std::invalid_argument if the process already uses nearly all of `options.memory`.
  MemoryPlan(const BuildOptions& options, const std::optional<Tokenizer>& tokenizer,
             const DatasetTraits& traits);
  MemoryPlan(const MemoryPlan&) = delete;
  MemoryPlan& operator=(const MemoryPlan&) = delete;
  ~MemoryPlan();

  unsigned threads;
  std::uint64_t backlog_bytes;
  /// As in ReadOptions.
  std::uint64_t later_input_bytes;
  std::uint64_t large_chunk_bytes;
  std::uint64_t max_record_bytes;
  std::uint64_t max_window_bytes;
  std::uint64_t ahead_bytes;
  std::uint64_t max_page_bytes;

 private:
  bool bounds_cache_;
};

/// What a bound for the whole process leaves. Throws std::invalid_argument if that is too little for any
/// work.
std::uint64_t memory_left(std::uint64_t bound);

}  // namespace tokenmill
