#pragma once
// Kimi's tokenizer class, which is code in the model's folder over a tiktoken file.

#include "tokenizer/loaders/model_files.h"

namespace tokenmill {

/// Whether `config`, the folder's tokenizer_config.json, names that code, and the ranks are the only
/// vocabulary.
bool is_kimi_folder(const ModelFiles& files, const Json& config);

TokenizerSpec load_kimi(ModelFiles& files, Json config);

}  // namespace tokenmill
