#pragma once
// Tokenizers that don't come from the tokenizers library: transformers' classes in Python, and their kin.

#include <string>
#include <string_view>

#include "tokenizer/loaders/model_files.h"

namespace tokenmill {

/// A SentencePiece file as its own library reads it.
inline constexpr const char* kSentencePieceClass = "SentencePieceBackend";

/// Whether the class is written in Python in transformers 5 too.
bool is_python_class(std::string_view class_name);
/// Whether transformers 4's slow class of that name can be reproduced.
bool is_slow_class(std::string_view class_name);

/// For a class of either kind. `config` is tokenizer_config.json.
TokenizerSpec load_python_class(ModelFiles& files, const std::string& class_name, Json config);

/// Each byte is its own id, as in Evo 2: 0 ends a document and 1 pads.
TokenizerSpec load_byte_ids();

}  // namespace tokenmill
