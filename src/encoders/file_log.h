#pragma once
// Records may name files, such as images, that change their rows. A build logs each as it was, so that a
// restart can tell whether the rows so far still hold.

#include <filesystem>
#include <functional>
#include <string>

namespace tokenmill {

/// Appends the path with its size and time, or with neither if nothing is there. Call it before reading.
void log_file(const std::string& path, std::string& log);

/// Whether each path in a file of such entries is still as it was logged.
bool are_as_logged(const std::filesystem::path& log, const std::function<void()>& poll);

}  // namespace tokenmill
