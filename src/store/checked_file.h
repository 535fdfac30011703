#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "base/mapped_file.h"
#include "base/shared_flags.h"
#include "store/block_checksums.h"
#include "store/manifest.h"

namespace tokenmill {

class FetchedFile;

/// A file whose blocks are compared with their checksums when first read. It is mapped, or else remote and
/// read by ranges. Threads may share one. Ranges must lie in the file, and reading throws DatasetError.
class CheckedFile {
 public:
  CheckedFile() = default;
  explicit CheckedFile(const File& file);
  explicit CheckedFile(std::shared_ptr<FetchedFile> file);

  /// `checksums` has one for each block, from the byte `start` on, and must outlive this.
  void check_against(const CheckedFile& checksums, std::uint64_t start);

  std::uint64_t size() const noexcept { return size_; }

  /// The checked bytes. Those of a remote file are valid as ReadScope says.
  const char* read(std::uint64_t offset, std::uint64_t size) const {
    if (remote_) [[unlikely]]
      return read_remote(offset, size);
    check_mapped(offset, size);
    return mapped_.bytes().data() + offset;
  }

  /// Call it before trusting load(). A remote file needs none, since it is checked as it arrives.
  void check(std::uint64_t offset, std::uint64_t size) const {
    if (!remote_) check_mapped(offset, size);
  }
  /// An unaligned number.
  template <typename T>
  T load(std::uint64_t offset) const {
    T value;
    if (remote_) [[unlikely]] {
      copy_remote(&value, offset, sizeof(T));
    } else {
      std::memcpy(&value, mapped_.bytes().data() + offset, sizeof(T));
    }
    return value;
  }
  /// For many loads of what has been checked, which may since have been taken from under the mapping. `read`
  /// is as for MappedFile::survives().
  void read_safely(FunctionRef<void()> read) const {
    if (remote_) return read();
    if (!MappedFile::survives(read)) refuse_lost_file();
  }

  /// Starts the cache misses that reading the range will have, at the start of its first few blocks. Only for
  /// a mapped file.
  void prefetch(std::uint64_t offset, std::uint64_t size) const noexcept {
    const std::uint64_t first = offset / kChecksumBlockBytes;
    if (checksums_ != nullptr) __builtin_prefetch(first_checksum_ + first * sizeof(BlockChecksum));
    for (std::uint64_t block = first; block < first + 3 && block * kChecksumBlockBytes < offset + size;
         ++block) {
      const std::uint64_t start = block * kChecksumBlockBytes;
      const bool is_read_whole = checksums_ != nullptr && !checked_.is_set(block);
      const char* const line = mapping().data() + (is_read_whole ? start : std::max(start, offset));
      for (std::size_t ahead = 0; ahead < 256; ahead += 64) __builtin_prefetch(line + ahead, 0, 2);
    }
  }

  /// Unchecked, and empty for a remote file.
  std::string_view mapping() const noexcept { return mapped_.bytes(); }
  /// Null for a mapped file.
  const FetchedFile* remote() const noexcept { return remote_.get(); }
  bool has_checksums() const noexcept { return checksums_ != nullptr; }
  /// For messages.
  const std::string& name() const noexcept { return name_; }

 private:
  void check_mapped(std::uint64_t offset, std::uint64_t size) const {
    check_present(offset, size);
    if (checksums_ == nullptr || size == 0) return;
    for (std::uint64_t block = offset / kChecksumBlockBytes; block * kChecksumBlockBytes < offset + size;
         ++block) {
      if (!checked_.is_set(block)) check_block(block);
    }
  }
  /// The range may have been taken from under the mapping, also after it was checked.
  void check_present(std::uint64_t offset, std::uint64_t size) const {
    if (!MappedFile::is_readable({mapping().data() + offset, size})) refuse_lost_file();
  }
  void check_block(std::uint64_t block) const;
  [[noreturn]] void refuse_lost_file() const;
  const char* read_remote(std::uint64_t offset, std::uint64_t size) const;
  void copy_remote(void* into, std::uint64_t offset, std::uint64_t size) const;

  std::shared_ptr<FetchedFile> remote_;
  MappedFile mapped_;
  std::uint64_t size_ = 0;
  std::string name_;
  const CheckedFile* checksums_ = nullptr;
  const char* first_checksum_ = nullptr;
  SharedFlags checked_;
};

std::string describe_damaged_block(const std::string& file, std::uint64_t offset, std::uint64_t size);
std::string describe_wrong_size(const std::string& file, std::uint64_t size, std::uint64_t listed);

}  // namespace tokenmill
