#pragma once

#include <string_view>

#include "base/file.h"

namespace tokenmill {

/// A whole file mapped read-only. It holds no descriptor, and stays readable after this machine removes the
/// file.
class MappedFile {
 public:
  MappedFile() = default;
  explicit MappedFile(const File& file);
  MappedFile(MappedFile&& other) noexcept;
  MappedFile& operator=(MappedFile&& other) noexcept;
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const noexcept { return bytes_; }

  /// Whether the pages of `part` can still be read. They cannot once their file has shrunk, or has been
  /// deleted by another client of a network file system; reading them would then end the process with SIGBUS.
  static bool is_readable(std::string_view part) noexcept;

  /// Stops counting the pages of `part` towards this process's memory. They are mapped again when read.
  static void release(std::string_view part) noexcept;

 private:
  std::string_view bytes_ = "";
};

}  // namespace tokenmill
