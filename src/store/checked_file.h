#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/mapped_file.h"
#include "base/shared_flags.h"
#include "io/range_cache.h"
#include "store/block_checksums.h"
#include "store/manifest.h"

namespace tokenmill {

/// A mapped file whose blocks are compared with their checksums when first read. The mapping is of the file
/// itself, or of a cache that range reads fill. Threads may share one.
class CheckedFile {
 public:
  CheckedFile() = default;
  explicit CheckedFile(const File& file);
  CheckedFile(ReadAt read_at, std::uint64_t size, std::string name);

  /// `checksums` has one for each block, from the byte `start` on, and must outlive this.
  void check_against(const CheckedFile& checksums, std::uint64_t start);

  /// Call check() before trusting any of them.
  std::string_view bytes() const noexcept { return mapped_.bytes(); }

  /// The range must lie in the file. Throws DatasetError.
  void check(std::uint64_t offset, std::uint64_t size) const {
    check_present(offset, size);
    if (checksums_ == nullptr || size == 0) return;
    for (std::uint64_t block = offset / kChecksumBlockBytes; block * kChecksumBlockBytes < offset + size;
         ++block) {
      if (!checked_.is_set(block)) check_block(block);
    }
  }

  /// Makes the range readable. Throws DatasetError if it has been taken from under the mapping, which can
  /// happen after it was checked.
  void check_present(std::uint64_t offset, std::uint64_t size) const {
    if (cache_ ? !cache_->fetch(offset, size) : !MappedFile::is_readable({bytes().data() + offset, size}))
      refuse_lost_file();
  }

  /// For many small reads, which check_present() would slow down: `read` calls fetch() before each, and is as
  /// for MappedFile::survives().
  void read_safely(FunctionRef<void()> read) const {
    if (cache_) return read();
    if (!MappedFile::survives(read)) refuse_lost_file();
  }
  void fetch(std::uint64_t offset, std::uint64_t size) const {
    if (cache_) check_present(offset, size);
  }

  /// Starts the cache misses that reading the range will have, at the start of its first few blocks.
  void prefetch(std::uint64_t offset, std::uint64_t size) const noexcept {
    const std::uint64_t first = offset / kChecksumBlockBytes;
    if (checksums_ != nullptr) __builtin_prefetch(first_checksum_ + first * sizeof(BlockChecksum));
    for (std::uint64_t block = first; block < first + 3 && block * kChecksumBlockBytes < offset + size;
         ++block) {
      const std::uint64_t start = block * kChecksumBlockBytes;
      const bool is_read_whole = checksums_ != nullptr && !checked_.is_set(block);
      const char* const line = bytes().data() + (is_read_whole ? start : std::max(start, offset));
      for (std::size_t ahead = 0; ahead < 256; ahead += 64) __builtin_prefetch(line + ahead, 0, 2);
    }
  }

  bool has_checksums() const noexcept { return checksums_ != nullptr; }
  /// For messages.
  const std::string& name() const noexcept { return name_; }

 private:
  void check_block(std::uint64_t block) const;
  [[noreturn]] void refuse_lost_file() const;

  std::unique_ptr<const RangeCache> cache_;
  MappedFile mapped_;
  std::string name_;
  const CheckedFile* checksums_ = nullptr;
  const char* first_checksum_ = nullptr;
  SharedFlags checked_;
};

}  // namespace tokenmill
