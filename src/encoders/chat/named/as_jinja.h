#pragma once

#include <string>

#include "base/function_ref.h"
#include "encoders/chat/named/drafting.h"

namespace tokenmill::chat::named {

using RowOf = FunctionRef<Row(const Conversation&)>;

/// A Jinja template that renders what the definition does, for the tokenizer that a dataset carries. It
/// raises an error that says why for whatever it cannot render alike. `row_of` gives the definition's row
/// for a conversation, to check it against.
std::string write_as_jinja(const Settings& settings, const Tokenizer& tokenizer,
                           const Surroundings& surroundings, RowOf row_of);

}  // namespace tokenmill::chat::named
