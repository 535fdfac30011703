#pragma once

#include <optional>

#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// The token that the configuration names, or else the model's own.
std::optional<TokenId> unknown_id(const TokenizerEngine& engine);

/// The token that the configuration names, or else one with a usual name.
std::optional<TokenId> mask_id(const TokenizerEngine& engine);

}  // namespace tokenmill
