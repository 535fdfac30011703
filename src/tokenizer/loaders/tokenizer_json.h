#pragma once

#include <string_view>

#include "tokenizer/spec.h"

namespace tokenmill {

/// How Unigram scores are parsed. The last bit of one in seven differs, and with it some ids.
enum class Scores { as_tokenizers, exact };

/// Fills the model and the stages from the text of a tokenizer.json, and returns all its members but the
/// model. Its truncation and padding are not applied: nothing is ever cut unless the caller asks. Throws
/// JsonError or TokenizerError.
Json read_tokenizer_json(std::string_view text, TokenizerSpec& spec, Scores scores = Scores::as_tokenizers);

/// Only the "added_tokens" of a tokenizer.json, or null.
Json read_added_token_list(std::string_view text);

/// Reads an object of tokens and their ids.
void read_vocab_json(std::string_view text, Vocabulary& vocabulary);

}  // namespace tokenmill
