#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/mapped_file.h"
#include "base/shared_flags.h"
#include "store/block_checksums.h"

namespace tokenmill {

/// A mapped file whose blocks are compared with their checksums when first read. Threads may share one.
class CheckedFile {
 public:
  CheckedFile() = default;
  /// `checksums` has one for each block and must outlive this, or is null for a file that has none.
  explicit CheckedFile(const File& file, const char* checksums = nullptr);

  /// Call check() before trusting any of them.
  std::string_view bytes() const noexcept { return mapped_.bytes(); }

  /// The range must lie in the file. Throws DatasetError.
  void check(std::uint64_t offset, std::uint64_t size) const {
    if (checksums_ == nullptr || size == 0) return;
    for (std::uint64_t block = offset / kChecksumBlockBytes; block * kChecksumBlockBytes < offset + size;
         ++block) {
      if (!checked_.is_set(block)) check_block(block);
    }
  }

  bool has_checksums() const noexcept { return checksums_ != nullptr; }
  /// For messages.
  const std::string& name() const noexcept { return name_; }

 private:
  void check_block(std::uint64_t block) const;

  MappedFile mapped_;
  std::string name_;
  const char* checksums_ = nullptr;
  SharedFlags checked_;
};

inline constexpr const char* kDamageRemedy = "Copy the dataset again, or build it with --force.";

}  // namespace tokenmill
