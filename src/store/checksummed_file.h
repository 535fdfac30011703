#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "store/append_file.h"

namespace tokenmill {

/// An AppendFile that also collects the checksum of each block, in constant memory.
class ChecksummedFile {
 public:
  /// `saved` and `sender` are as for AppendFile. The checksums of a large file wait in the `scratch` folder.
  ChecksummedFile(const std::filesystem::path& path, const std::filesystem::path& scratch, const Json& saved,
                  PieceSender* sender);

  void append(std::string_view bytes, LateWrites* late = nullptr);
  void save(Json& saved);
  /// Also appends the checksums of the blocks to `blocks`, if given.
  void finish(Checksums& files, AppendFile* blocks);

  std::uint64_t size() const noexcept { return data_.size(); }
  const std::filesystem::path& path() const noexcept { return data_.path(); }
  const File& file() const noexcept { return data_.file(); }

 private:
  /// Some bytes, as the checksums of their whole blocks and what lies around those.
  struct Summed {
    std::string head;
    std::string checksums;
    std::string tail;
  };

  void add_summed();
  void add_blocks(std::string_view bytes);
  void spill();

  AppendFile data_;
  LateResults<Summed> summed_;
  /// The bytes after the last whole block.
  std::string unfinished_block_;
  std::filesystem::path spill_path_;
  std::optional<AppendFile> spilled_;
  std::string unspilled_;
};

}  // namespace tokenmill
