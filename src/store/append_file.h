#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/hash.h"
#include "store/manifest.h"

namespace tokenmill {

/// Writes that have their places, and may be carried out by any thread in any order. The bytes are borrowed.
class PendingWrites {
 public:
  void add(const File& file, std::string_view bytes, std::uint64_t offset) {
    writes_.push_back({&file, bytes, offset});
  }
  void run();

 private:
  struct Write {
    const File* file;
    std::string_view bytes;
    std::uint64_t offset;
  };
  std::vector<Write> writes_;
};

/// A new file that grows at its end, with its checksum. One thread at a time may append.
class AppendFile {
 public:
  explicit AppendFile(const std::filesystem::path& path) : file_(File::create(path)) {}

  /// Gives the bytes their place, and leaves the copying of all but a few to `pending`.
  void append(std::string_view bytes, PendingWrites& pending);
  void append(std::string_view bytes);

  /// Writes what is still held here, and starts the write-back of the whole file.
  Checksum finish();

  std::uint64_t size() const noexcept { return size_; }
  const File& file() const noexcept { return file_; }

 private:
  void flush();

  File file_;
  Hasher hasher_;
  std::uint64_t size_ = 0;
  /// The file's last bytes, not yet written: many small inputs should not cost a system call each.
  std::string held_;
};

}  // namespace tokenmill
