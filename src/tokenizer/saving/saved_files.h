#pragma once

#include <map>
#include <string>

#include "tokenizer/engine.h"

namespace tokenmill {

/// The "added_tokens_decoder" of a tokenizer_config.json.
Json added_tokens_by_id(const TokenizerEngine& engine);

/// Files, by name, that transformers and tokenmill both load as this tokenizer, with all its changes.
std::map<std::string, std::string> saved_files(const TokenizerEngine& engine);

}  // namespace tokenmill
