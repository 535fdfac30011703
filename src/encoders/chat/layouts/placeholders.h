#pragma once

#include <vector>

#include "encoders/chat/conversation.h"
#include "tokenmill/chat.h"

namespace tokenmill::chat {

/// Puts the model's name and author in the place of {{NAME}}, {{name}}, <NAME> and their like. Counts the
/// answers in which one is left for want of a value.
void fill_placeholders(std::vector<Message>& messages, const ChatOptions& options, bool is_chinese,
                       Arena& arena, Notes& notes);

}  // namespace tokenmill::chat
