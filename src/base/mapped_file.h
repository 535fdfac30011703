#pragma once

#include <string_view>

#include "base/file.h"
#include "base/function_ref.h"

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

  /// Whether the pages of both parts can still be read. They cannot once their file has shrunk, or has been
  /// deleted by another client of a network file system; reading them would then end the process with SIGBUS.
  static bool is_readable(std::string_view part, std::string_view other = {}) noexcept;

  /// The same for whatever `read` reads. It may be left at any read, so it must hold no lock and own nothing.
  static bool survives(FunctionRef<void()> read) noexcept;

  /// Stops counting the pages of `part` towards this process's memory. They are mapped again when read.
  static void release(std::string_view part) noexcept;

 private:
  std::string_view bytes_ = "";
};

}  // namespace tokenmill
