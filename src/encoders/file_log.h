#pragma once
// Records may name files, such as images, that change their rows. A build logs each as it was, so that a
// restart or a later build can tell whether the rows still hold.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace tokenmill {

/// Appends the path with its size and times, or with neither if nothing is there. Call it before reading.
void log_file(const std::string& path, std::string& log);

/// Takes a log a block at a time.
class FileLogCheck {
 public:
  /// With `edits`, a file may have been copied with its time, or removed, or have appeared.
  enum class Notices : bool { all_changes, edits };

  explicit FileLogCheck(std::function<void()> poll, Notices notices = Notices::all_changes)
      : poll_(std::move(poll)), notices_(notices) {}

  void add(std::string_view block);
  /// Whether each path so far is still as it was logged.
  bool holds() const { return !changed_ && rest_.empty(); }
  /// The first that is not.
  const std::optional<std::string>& changed() const { return changed_; }

 private:
  std::function<void()> poll_;
  Notices notices_;
  std::string rest_;
  std::optional<std::string> changed_;
};

/// The same for a file of such entries.
bool are_as_logged(const std::filesystem::path& log, const std::function<void()>& poll);

}  // namespace tokenmill
