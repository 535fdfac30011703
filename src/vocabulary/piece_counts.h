#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "vocabulary/piece_tally.h"

namespace tokenmill::vocabulary {

/// The distinct words do not fit in memory, and the user has not allowed to leave any out.
[[noreturn]] void refuse_many_words(const std::string& how_many);

/// The exact count of each piece of a corpus. Many threads add to it at once, through a PieceCounter each.
class PieceCounts {
 public:
  static constexpr std::size_t kShards = 64;
  static std::size_t shard_of(const CountedPiece& piece) { return piece.hash() >> 58; }

  /// Counts that outgrow `budget` bytes go to `spill_file`. Without one, adding them throws Error.
  PieceCounts(std::uint64_t budget, const std::optional<std::filesystem::path>& spill_file);

  /// All must belong to the shard.
  void add(std::size_t shard, std::span<const CountedPiece> pieces, const Buffer<char>& texts);
  void add(std::string_view piece, std::uint64_t count);

  /// Reports each piece once, in no order. Nothing may be added meanwhile.
  void for_each(OnCountedPiece take, const std::function<void()>& poll);

  std::uint64_t memory() const { return memory_; }

 private:
  struct Extent {
    std::uint64_t offset;
    std::size_t size;
  };
  struct alignas(64) Shard {
    std::mutex mutex;
    PieceTally tally;
    /// What it has written to the file, and the memory which that took.
    std::vector<Extent> spilled;
    std::uint64_t spilled_memory = 0;
  };

  void change(Shard& shard, FunctionRef<void()> add_to_tally);
  void spill(Shard& shard);
  void for_each_spilled(const Shard& shard, OnCountedPiece take) const;

  std::array<Shard, kShards> shards_;
  std::uint64_t budget_;
  std::optional<File> file_;
  std::atomic<std::uint64_t> memory_ = 0;
  std::atomic<std::uint64_t> file_size_ = 0;
};

}  // namespace tokenmill::vocabulary
