#pragma once

#include <cstdint>
#include <optional>

#include "vocabulary/recipe.h"

namespace tokenmill::vocabulary {

/// Shares out a training's memory: first between reading and counting, and then all of it to the learning.
class MemoryShares {
 public:
  /// Without a limit, it is the machine's memory. Throws std::invalid_argument for one that is far too low.
  MemoryShares(std::optional<std::uint64_t> limit, const Recipe& recipe);

  /// As BuildOptions::memory.
  std::optional<std::uint64_t> for_reading() const;
  std::uint64_t for_counts() const;
  std::uint64_t for_held_out_text() const;
  /// Call it when all is read, with the memory that the counts hold.
  std::uint64_t for_words(std::uint64_t counts) const;
  /// What learning takes beside the words.
  std::uint64_t for_vocabulary() const { return for_vocabulary_; }

 private:
  bool is_limited_;
  std::uint64_t limit_;
  std::uint64_t used_;
  std::uint64_t for_vocabulary_;
};

/// Gives back to the system what one stage has freed, since the next takes its memory from elsewhere.
void release_free_memory();

}  // namespace tokenmill::vocabulary
