#pragma once

#include <vector>

#include "encoders/chat/labels/endings.h"

namespace tokenmill::chat {

/// What the model would have written for an assistant's message, in one go. An answer has several if the
/// template writes results in the middle of it.
struct Answer {
  std::size_t message;
  Range range;
  Ending ending;
};

/// Finds each answer in the text that `request` gave: from the end of its generation prompt through its stop.
/// Both are looked for only in the template's own text, so nothing in a message can be taken for them.
/// Answers that left no trace have none. Throws BadRecord where one is mixed with another message, or its
/// header or stop is missing.
std::vector<Answer> find_answers(const RenderRequest& request, const TracedChat& chat,
                                 const StopTokens& stops);

}  // namespace tokenmill::chat
