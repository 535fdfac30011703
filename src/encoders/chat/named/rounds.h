#pragma once

#include <vector>

#include "encoders/chat/named/settings.h"
#include "encoders/chat/named/tool_styles.h"

namespace tokenmill::chat::named {

/// One message's text, or a series of tool calls.
struct AnswerPart {
  Data text;
  Training training;
  /// The index of its message in the conversation.
  std::size_t message;
};

/// What the user or the tools say, and the answer, which the last round may lack.
struct Round {
  Data query = jinja::string("");
  /// The tool results that open the round. Empty if a user's query does.
  ToolStyle::Results results{};
  std::vector<AnswerPart> answer{};
  /// False for the empty query that is put before an opening answer.
  bool is_asked = true;

  bool is_from_user() const { return results.texts.empty(); }
};

/// A conversation in the shape that a named template writes. It borrows from the arena and the request.
struct Dialogue {
  /// The system prompt, or an absent value.
  Data system;
  std::vector<Round> rounds;
  /// The last round that the user opens.
  std::size_t last_question = 0;
  /// Where --train last starts. Unlike ms-swift, that passes over a question without an answer.
  std::size_t last_answered = 0;
};

/// Throws BadRecord.
Dialogue arrange(const RowRequest& request, const Settings& settings, const StepScope& scope,
                 std::vector<LeftOut>& left_out);

}  // namespace tokenmill::chat::named
