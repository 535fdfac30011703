#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file.h"
#include "base/function_ref.h"
#include "store/staging.h"
#include "tokenmill/dataset.h"

namespace tokenmill::cli {

/// A new version of a file, with the old one's mode and group. Unless it is published, nothing changes.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& path);

  const File& file() const noexcept { return file_; }
  const std::filesystem::path& place() const noexcept { return place_; }
  void publish() const;

 private:
  std::filesystem::path place_;
  Staging staging_;
  File file_;
};

/// A device or a pipe, such as /dev/stdout.
bool is_sink(const std::filesystem::path& path);

/// The file appears only when it is whole. A sink is written to as it is.
void write_whole(const std::filesystem::path& path, FunctionRef<void(const File&)> write);

/// Old and new files are never mixed, even after a kill: an old test split could share rows with the new
/// training split.
class SplitFiles {
 public:
  /// `write` returns what it wrote, in words. A split of size 0 gets no file, and loses its old one.
  void add(const std::filesystem::path& path, std::uint64_t size,
           FunctionRef<std::string(const File&)> write);
  /// Also says what was written.
  void publish() const;

 private:
  std::deque<PendingFile> files_;
  std::vector<std::filesystem::path> of_empty_splits_;
  std::vector<std::pair<const char*, std::string>> messages_;
};

/// Writes the rows of each split into a folder, as train, validation and test with the given extension.
/// `write` gets the first row and the one after the last.
void write_row_splits(const std::filesystem::path& folder, std::string_view extension, std::string_view split,
                      const Dataset& dataset,
                      FunctionRef<void(std::uint64_t, std::uint64_t, const File&)> write);

}  // namespace tokenmill::cli
