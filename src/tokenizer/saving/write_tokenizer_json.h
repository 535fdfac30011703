#pragma once

#include <string>

#include "tokenizer/engine.h"

namespace tokenmill {

/// An added token's content and flags, as tokenizer.json and tokenizer_config.json list them.
Json describe(const AddedTokens::Entry& entry);

/// The text of a tokenizer.json of format 1.0.
std::string write_tokenizer_json(const TokenizerEngine& engine);

}  // namespace tokenmill
