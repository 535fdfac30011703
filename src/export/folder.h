#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

#include "base/file.h"
#include "store/staging.h"

namespace tokenmill::exporting {

/// A file that grows at its end, and goes to the disk meanwhile.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path) : file_(File::create(path)) {}

  void append(std::string_view bytes);
  /// Leaves room for a header.
  void skip(std::uint64_t bytes) { size_ += bytes; }
  void write_at(std::string_view bytes, std::uint64_t offset) const { file_.write_at(bytes, offset); }
  std::uint64_t size() const noexcept { return size_; }

 private:
  File file_;
  std::uint64_t size_ = 0;
  std::uint64_t sent_to_disk_ = 0;
};

/// An export while it is written. It lists its files, so that the next export knows what it may replace.
class Folder {
 public:
  /// Throws as check_export_output() does.
  Folder(const std::filesystem::path& output, std::function<void()> poll);

  /// Where the files will be. It is absolute.
  const std::filesystem::path& output() const noexcept { return output_; }

  /// Where to write a new file for now. Threads may share these two.
  std::filesystem::path place(const std::filesystem::path& name) const;
  void write(const std::filesystem::path& name, std::string_view content) const;

  /// Returns the size of all files.
  std::uint64_t publish(std::string_view format);

 private:
  std::filesystem::path output_;
  std::function<void()> poll_;
  Staging staging_;
};

}  // namespace tokenmill::exporting
