#pragma once

#include <memory>

#include "encoders/encoder.h"

namespace tokenmill {

/// Rows of ids and labels for conversations, as docs/chat.md describes.
std::unique_ptr<Encoder> make_chat_encoder(const Tokenizer& tokenizer, const RowOptions& options,
                                           const ChatOptions& own, const ChatServices& services);

}  // namespace tokenmill
