#pragma once
// Tags in a message's text that a template may write itself.

#include <optional>
#include <string_view>

#include "encoders/chat/conversation.h"

namespace tokenmill::chat {

inline constexpr std::string_view kThinkStart = "<think>";
inline constexpr std::string_view kThinkEnd = "</think>";
inline constexpr std::string_view kResultStart = "<tool_response>";

/// The parts of an answer that starts with its reasoning. None starts with a blank.
struct ThinkBlock {
  std::string_view reasoning;
  std::string_view rest;
  std::string_view after_first_tag;

  /// Whether a message's member has the same reasoning.
  bool repeats(const Data& member) const;
};

std::optional<ThinkBlock> find_think_block(std::string_view answer);

/// Whether the bytes from `begin` to `end` of an answer have any of its words to the user, as far as its
/// think tags tell. A closing tag in mid-sentence that nothing opens is such a word.
bool has_spoken_text(std::string_view answer, std::size_t begin, std::size_t end);

/// Hermes' data has its results in tags. Those between two results stay.
std::string_view without_result_tags(std::string_view result);

}  // namespace tokenmill::chat
