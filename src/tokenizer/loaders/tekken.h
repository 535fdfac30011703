#pragma once
// Mistral's tekken.json: tiktoken's ranks in JSON, after a block of special tokens.

#include <string_view>

#include "tokenizer/loaders/settings.h"

namespace tokenmill {

inline constexpr const char* kTekkenJson = "tekken.json";
/// transformers' name for the class that calls mistral-common.
inline constexpr const char* kTekkenClass = "MistralCommonBackend";

bool is_tekken_file(std::string_view text);

/// As mistral-common reads it: a BOS is added, and no special token is found in text.
void load_tekken(ModelFiles& files, Settings& settings, TokenizerSpec& spec);

}  // namespace tokenmill
