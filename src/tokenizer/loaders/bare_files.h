#pragma once
// Tokenizer files that come without a configuration.

#include <filesystem>
#include <string>

#include "tokenizer/loaders/model_files.h"

namespace tokenmill {

/// The class note for tiktoken's ranks as that library reads them.
inline constexpr const char* kTiktokenClass = "tiktoken";

/// A folder in memory for a single file, whose format is told by its content.
ModelFiles wrap_file(const std::filesystem::path& path);

/// For a folder that names no class and has no tokenizer.json: the class that its files suggest.
/// It may add to `config`.
std::string guess_class(ModelFiles& files, Json& config);

/// A tokenizer.json as the tokenizers library reads it. The kept files get a configuration to that effect.
/// `eos_token` is used if it names an added token.
TokenizerSpec load_bare_json(ModelFiles& files, const Json& eos_token);

TokenizerSpec load_bare_ranks(ModelFiles& files);

}  // namespace tokenmill
