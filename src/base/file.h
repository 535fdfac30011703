#pragma once

#include <filesystem>
#include <string>

namespace tokenmill {

/// The whole content of a file. Throws std::filesystem::filesystem_error.
std::string read_file(const std::filesystem::path& path);

}  // namespace tokenmill
