#pragma once

#include <cstdint>
#include <string>

#include "base/file.h"
#include "base/shared_flags.h"
#include "io/read_at.h"

namespace tokenmill {

/// A local copy of a file that is filled on demand, by range reads. The copy is a sparse file without a name,
/// so it can be mapped like the original, takes no heap memory, and vanishes with the process. Nothing is
/// evicted, since callers hold pointers into the mapping.
///
/// Threads may share one. It takes no lock, so a fork is safe; two threads may fetch the same block.
class RangeCache {
 public:
  static constexpr std::uint64_t kBlockBytes = std::uint64_t{64} << 10;

  /// `read_at` must be safe to call from any thread, and give one version of a file of `size` bytes.
  RangeCache(ReadAt read_at, std::uint64_t size);

  /// Copies the blocks of the range that are still missing. Returns false if the original ends too early.
  [[nodiscard]] bool fetch(std::uint64_t offset, std::uint64_t size) const;

  /// Has the original's size, and zeros where nothing has been fetched.
  const File& file() const noexcept { return copy_; }

 private:
  ReadAt read_at_;
  std::uint64_t size_;
  File copy_;
  SharedFlags fetched_;
};

/// A path in the cache folder that no other process or call uses.
std::string temporary_cache_path();

}  // namespace tokenmill
