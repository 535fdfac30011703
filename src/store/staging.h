#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

#include "base/file.h"
#include "store/outputs.h"

namespace tokenmill {

/// The sole right to write one output, among all processes, and a hidden folder beside it to work in.
class Staging {
 public:
  /// Waits for any other holder, calling `poll` meanwhile. Creates the output's parent folders. What an
  /// earlier holder left is still there.
  Staging(const std::filesystem::path& output, const std::function<void()>& poll);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  /// Removes the hidden folder, unless it is to be kept.
  ~Staging();

  /// Whether a process is working on this output, or has left work behind.
  static bool exists_for(const std::filesystem::path& output);

  /// The output that a hidden folder belongs to, if it is one.
  static std::optional<std::filesystem::path> output_of(const std::filesystem::path& scratch);

  /// For files that are not to be published.
  const std::filesystem::path& scratch() const noexcept { return scratch_; }
  /// The future dataset.
  const std::filesystem::path& folder() const noexcept { return folder_; }

  /// Empties both folders.
  void clear();
  /// Says whether they hold work that a later run can use.
  void keep(bool keep) noexcept { keep_ = keep; }

  /// Puts folder(), whose files must have been synced, in the place of `output`, durably. Readers see the
  /// old dataset or the new one. Throws as check_replaceable() does.
  void publish_as(const std::filesystem::path& output);

 private:
  File lock_;
  std::filesystem::path scratch_;
  std::filesystem::path folder_;
  bool keep_ = false;
};

/// Absolute, with links resolved and no slash at the end.
std::filesystem::path resolve_output(const std::filesystem::path& output);

/// Replaces a folder by two renames, for file systems that cannot exchange. Between them, and after a crash
/// there, open_published() finds the old one.
void replace_in_two_steps(const std::filesystem::path& staged, const std::filesystem::path& output);

/// The folder at `path`, if it has a manifest.
std::optional<File> open_published(const std::filesystem::path& path);

}  // namespace tokenmill
