#pragma once
// Where a conversation's media stand. Records say so with tags in the text, with content parts, or not at
// all.

#include <array>
#include <optional>
#include <string>

#include "encoders/chat/conversation.h"

namespace tokenmill::chat {

/// Nothing for a part that is no image, video or sound.
std::optional<Medium> medium_of(const Data& part);

/// One of OpenAI's, Anthropic's or transformers' media parts as {"type": "image", "image": its source or
/// None}. Nothing for any other part.
std::optional<Data> read_media_part(const Data& part, Arena& arena);

/// Gives each item of the conversation's media one part, and each part one item. Tags become parts, from the
/// first on; items that are left go to the start of the first message after the system's. Throws BadRecord.
void place_media(Conversation& conversation, Arena& arena);

/// After place_media(), for a named template: each content becomes one text, with tags for the parts.
void write_parts_as_tags(Conversation& conversation, Arena& arena);

/// After place_media(), for a model's own template: the parts lose their sources, and get the key
/// "placeholder", for a template that takes only text.
void write_parts_for_template(Conversation& conversation, const std::array<std::string, 3>& tokens,
                              Arena& arena);

}  // namespace tokenmill::chat
