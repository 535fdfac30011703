#pragma once
// A record's ways to say what is trained. These throw BadRecord.

#include "encoders/chat/conversation.h"

namespace tokenmill::chat {

bool is_training_key(std::string_view key);

/// Of a message, or of a part of one.
Training training_of(const Data& item, bool is_replica);

Data text_part(Arena& arena, const Data& text, bool is_trained = true);

/// Cuts a text into parts by axolotl's list of ranges. A range counts characters and includes its end. What
/// no range trains is not trained.
Data parts_by_spans(Arena& arena, const Data& text, const Data& spans);

}  // namespace tokenmill::chat
