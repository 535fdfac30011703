#pragma once

#include <string>
#include <string_view>

#include "tokenizer/loaders/model_files.h"

namespace tokenmill {

/// The tokenizer class that transformers 5's AutoTokenizer takes for a folder, or nothing if the folder names
/// neither a class nor a kind of model. `config` is tokenizer_config.json. Throws TokenizerError if the class
/// is code in the folder, or one that cannot be reproduced.
std::string choose_class(ModelFiles& files, const Json& config);

/// The same for transformers 4 with use_fast=False. The name ends in "Fast" where that has no slow class.
std::string choose_slow_class(ModelFiles& files, const Json& config);

/// Whether AutoTokenizer ignores the class of this hub model.
bool has_wrong_class(std::string_view hub_id);

[[noreturn]] void refuse_class(const std::string& what, const ModelFiles& files);

}  // namespace tokenmill
