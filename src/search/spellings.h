#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/engine.h"

namespace tokenmill {

/// The phrase and, if the tokenizer changes text, what it makes of the phrase: an uncased BERT stores
/// "Don't" as "don ' t".
std::vector<std::string> spellings_of(std::string_view phrase, const TokenizerEngine& engine);

}  // namespace tokenmill
