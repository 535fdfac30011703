#pragma once
// A processor writes a medium's text into the rendered chat and encodes the whole, so a token may span both.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "encoders/chat/labels/answers.h"
#include "encoders/chat/traced_chat.h"

namespace tokenmill::chat {

struct TextEdit {
  Range old;
  std::string text;
};

/// Where the template, and not the record, has written `text`.
std::vector<Range> find_in_template(const TracedChat& chat, std::string_view text);

/// Edits the text, and moves the ranges of the data and of the answers with it; `runs` go. Returns where
/// each edit's text stands. The edits may come in any order, and must not overlap.
std::vector<Range> apply_edits(std::span<const TextEdit> edits, TracedChat& chat, std::span<Answer> answers);

}  // namespace tokenmill::chat
