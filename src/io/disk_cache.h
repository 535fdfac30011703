#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "base/file.h"

namespace tokenmill {

/// Blocks of remote files in one file of a fixed size, which a machine's processes share without locks.
///
/// A block has one slot, and overwrites what was there. Its tag is a hash of its content, its file and its
/// offset, so a block that is another's, half written or damaged is just a miss. A kill leaves nothing amiss.
class DiskCache {
 public:
  /// Where the blocks of one file go.
  struct Key {
    /// A hash of the file's content.
    std::uint64_t file = 0;
    /// Its blocks lie in the slots from this one on, around the end.
    std::uint64_t first_slot = 0;
  };

  static std::filesystem::path path();
  /// Of the size $TOKENMILL_DISK_CACHE, or null if that is not set. Throws if it cannot be opened.
  static std::shared_ptr<const DiskCache> open();

  explicit DiskCache(std::uint64_t bytes);

  // `offset` is a multiple of kExtentBlockBytes, and the range ends with a block or with the file.
  /// False unless all of it is there.
  bool read(const Key& key, std::uint64_t offset, std::span<char> into) const;
  /// A full or failing disk only makes later reads miss.
  void write(const Key& key, std::uint64_t offset, std::string_view bytes) const;

 private:
  /// Calls `visit(slot, done, size)` for each run of slots, until it returns false.
  template <typename Visit>
  bool for_each_run(const Key& key, std::uint64_t offset, std::uint64_t size, Visit visit) const;

  File file_;
  std::uint64_t bytes_;
  std::uint64_t slots_;
};

}  // namespace tokenmill
