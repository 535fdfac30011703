#pragma once
// Which answers of a conversation are trained.

#include <vector>

#include "encoders/chat/conversation.h"
#include "tokenmill/chat.h"

namespace tokenmill::chat {

/// Of all tokens outside the answers.
float frame_weight(const ChatOptions& options);

/// One for each message. Throws BadRecord for a weight that labels cannot hold.
std::vector<float> weights_of(const Conversation& conversation, const ChatOptions& options);

/// An empty answer is mostly a failed generation, and would teach the model to stop at once. Leaves those
/// untrained that the record does not flag, and returns how many.
std::size_t untrain_empty_answers(Conversation& conversation, const ChatOptions& options);

bool are_same(const Conversation& one, const Conversation& other);

/// Makes each side of a pair train the answers after the start that both share, unless the record says
/// otherwise.
void train_after_shared_start(Conversation& chosen, Conversation& rejected);

}  // namespace tokenmill::chat
