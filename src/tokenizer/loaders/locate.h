#pragma once

#include <filesystem>
#include <string>

#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// The local file or folder that a name stands for: itself, or a hub model's folder.
/// Throws std::filesystem::filesystem_error for a missing path, and TokenizerError for a hub id out of reach.
std::filesystem::path locate_tokenizer(const std::string& name, const TokenizerOptions& options);

}  // namespace tokenmill
