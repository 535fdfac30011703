#pragma once

#include <string>

#include "tokenizer/loaders/model_files.h"

namespace tokenmill {

/// The class that uses a tokenizer.json as it is.
inline constexpr const char* kPlainClass = "TokenizersBackend";

/// Loads a folder as a class of transformers 5 does that is built on the tokenizers library.
/// `config` is tokenizer_config.json.
TokenizerSpec load_fast_class(ModelFiles& files, const std::string& class_name, Json config);

/// The same for transformers 4, whose fast classes keep the stages of the tokenizer.json.
TokenizerSpec load_old_fast_class(ModelFiles& files, const std::string& class_name, Json config);

/// The file that holds a SentencePiece model or tiktoken's ranks where no class names one, or nothing.
std::string find_model_file(const ModelFiles& files);

}  // namespace tokenmill
