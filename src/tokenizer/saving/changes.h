#pragma once

#include "base/json.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// A tokenizer that shares the model of `tokenizer`, or that one itself if nothing would differ.
/// `changes` may have "added_tokens" to append, as tokenizer.json lists them; "config", whose members replace
/// the configuration's or, if null, erase them; and a new "pre_tokenizer" or "post_processor".
/// The result's source().changes sums up all changes since loading, in the same form.
Tokenizer with_changes(const Tokenizer& tokenizer, const Json& changes);

/// The same for a new "chat_template" alone. Where it can, it keeps the tokenizer's own files, which is much
/// faster than writing them anew.
Tokenizer with_chat_template(const Tokenizer& tokenizer, const Json& chat_template);

}  // namespace tokenmill
