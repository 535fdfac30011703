#pragma once
// Records may name files, such as images, that change their rows. A build logs each as it was, so that a
// restart or a later build can tell whether the rows still hold.

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace tokenmill {

/// Appends the path with its size and times, or with neither if nothing is there. Call it before reading.
void log_file(const std::string& path, std::string& log);

/// Takes a log a block at a time.
class FileLogCheck {
 public:
  explicit FileLogCheck(std::function<void()> poll) : poll_(std::move(poll)) {}

  void add(std::string_view block);
  /// Whether each path so far is still as it was logged.
  bool holds() const { return holds_ && rest_.empty(); }

 private:
  std::function<void()> poll_;
  std::string rest_;
  bool holds_ = true;
};

/// The same for a file of such entries.
bool are_as_logged(const std::filesystem::path& log, const std::function<void()>& poll);

}  // namespace tokenmill
