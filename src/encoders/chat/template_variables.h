#pragma once

#include "encoders/chat/conversation.h"
#include "tokenmill/chat.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::chat {

/// A dict of what transformers gives every template (bos_token, eos_token and so on), and of the options'
/// own variables. Throws std::invalid_argument.
Data template_variables(const Tokenizer& tokenizer, const ChatOptions& options, Arena& arena);

/// A value as Jinja source.
std::string jinja_literal(const Data& value);

/// Jinja source that sets the options' own variables, unless the caller of a template does. It ends a line.
std::string variables_as_jinja(const Data& variables, const ChatOptions& options);

}  // namespace tokenmill::chat
