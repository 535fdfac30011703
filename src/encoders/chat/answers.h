#pragma once

#include <span>
#include <string>
#include <vector>

#include "encoders/chat/turn_syntax.h"

namespace tokenmill::chat {

/// What the model would have written for one assistant message.
struct Answer {
  std::size_t message;
  Range range;
  bool has_stop;
};

/// Finds each answer in the text: from the end of its header through its end-of-turn marker. Both are looked
/// for only in the template's own text, so nothing in a message can be taken for them.
/// Throws BadRecord where either is not found, or an answer is left out or mixed with another message.
std::vector<Answer> find_answers(const TracedChat& chat, std::span<const Message> messages,
                                 const TurnSyntax& syntax, std::span<const std::string> end_of_turn);

}  // namespace tokenmill::chat
