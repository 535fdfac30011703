#pragma once

#include <string>

#include "encoders/chat/conversation.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill::chat {

struct TemplateSources {
  std::string usual;
  /// For conversations with tools, if the model has a template of its own for them.
  std::optional<std::string> tool_use{};
};

/// `choice` is as ChatOptions::chat_template. Throws TokenizerError if there is no such template.
TemplateSources find_templates(const Tokenizer& tokenizer, const std::string& choice);

/// A dict of what transformers gives every template: bos_token, eos_token and so on.
Data tokenizer_variables(const Tokenizer& tokenizer, Arena& arena);

}  // namespace tokenmill::chat
