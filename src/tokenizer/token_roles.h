#pragma once

#include <optional>
#include <string_view>

#include "tokenmill/tokenizer.h"

namespace tokenmill {

inline constexpr std::string_view kUsualEndTokens[] = {
    "<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "[EOS]", "<\uFF5Cend\u2581of\u2581sentence\uFF5C>"};

/// The token that the configuration names for a role such as "pad_token".
std::optional<TokenId> role_id(const TokenizerEngine& engine, std::string_view role);

/// What the model itself gives for text that it cannot encode. A configuration may name an unknown token that
/// is never given, as GPT-2's does.
std::optional<TokenId> model_unknown_id(const TokenizerEngine& engine);

/// The token that the configuration names, or else the model's own.
std::optional<TokenId> unknown_id(const TokenizerEngine& engine);

/// The token that the configuration names, or else one with a usual name.
std::optional<TokenId> mask_id(const TokenizerEngine& engine);

}  // namespace tokenmill
