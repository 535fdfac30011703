#pragma once

#include <map>
#include <string>
#include <string_view>

#include "tokenizer/spec.h"

namespace tokenmill {

/// Whether a file starts like tiktoken's ranks: a token in base64, a space and a number.
bool is_rank_file(std::string_view text);

/// The special tokens that go with a well-known rank file, by id.
using RankFileTokens = std::map<TokenId, std::string>;

/// Fills the model and all stages but the added tokens. `pattern` is a known pattern's name or a regex, and
/// may be empty for a well-known file.
RankFileTokens read_rank_file(std::string_view text, const std::string& pattern, TokenizerSpec& spec);

/// The token for an id that has none.
std::string placeholder(std::uint64_t id);

/// Adds special tokens with the given ids. Ids that they skip get placeholders, so that later tokens follow.
void add_rank_file_tokens(const RankFileTokens& tokens, TokenizerSpec& spec);

}  // namespace tokenmill
