#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace tokenmill {

/// The bytes of a tokenizer's file. They are this process's own, so a later change to the file leaves them
/// be.
using FileContent = std::shared_ptr<const std::string_view>;

FileContent own_content(std::string bytes);

/// Throws std::filesystem::filesystem_error.
FileContent read_content(const std::filesystem::path& path);

}  // namespace tokenmill
