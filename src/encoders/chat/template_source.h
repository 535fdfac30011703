#pragma once

#include <memory>
#include <optional>
#include <string>

#include "encoders/chat/chat_format.h"
#include "encoders/row_options.h"

namespace tokenmill::chat {

/// The Jinja text that apply_chat_template() renders. `choice` is Jinja text, or names one of the tokenizer's
/// templates. Throws std::invalid_argument.
std::string template_to_apply(const Tokenizer& tokenizer, const std::optional<std::string>& choice,
                              bool has_tools);

/// The format that `options.chat_template` chooses: Jinja text, one of the tokenizer's templates, a built-in
/// named one, a file of either kind, or one of ms-swift's. Throws TokenizerError and std::invalid_argument.
std::unique_ptr<const ChatFormat> make_format(const Tokenizer& tokenizer, const ChatOptions& options,
                                              const ChatServices& services,
                                              std::optional<bool> split_special_tokens);

}  // namespace tokenmill::chat
