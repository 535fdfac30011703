#pragma once
// Conversations as one text: "\n\nHuman: ...\n\nAssistant: ...".

#include <string_view>
#include <vector>

#include "encoders/chat/layouts/messages.h"

namespace tokenmill::chat {

bool is_transcript(std::string_view text);

/// Whether its last turn is the assistant's, and has no text yet.
bool awaits_answer(std::string_view transcript);

void add_transcript(std::string_view transcript, MessageReader& reader, std::vector<Message>& messages);

/// A prompt and the text that follows it, as one transcript. TRL cuts the two apart at any character.
std::string_view continue_transcript(Arena& arena, std::string_view prompt, std::string_view rest);

}  // namespace tokenmill::chat
