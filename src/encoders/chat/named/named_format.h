#pragma once

#include <memory>
#include <string>

#include "encoders/chat/chat_format.h"
#include "tokenmill/chat.h"

namespace tokenmill::chat {

/// A template that is a few lists of pieces, encoded as ms-swift does it: prompts and answers apart.
/// Throws TokenizerError and std::invalid_argument.
std::unique_ptr<const ChatFormat> make_named_format(const std::string& name, const Json& fields,
                                                    const Tokenizer& tokenizer, const ChatOptions& options,
                                                    const JinjaFallback& fallback,
                                                    std::optional<bool> split_special_tokens);

}  // namespace tokenmill::chat
