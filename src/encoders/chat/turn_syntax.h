#pragma once

#include <string>

#include "encoders/chat/traced_chat.h"

namespace tokenmill::chat {

/// What a template writes around an answer, learnt by rendering small made-up conversations.
struct TurnSyntax {
  struct Opening {
    /// All that stands between the message before and every answer.
    std::string whole;
    /// The end of that which the generation prompt adds. Empty if the template has no such prompt.
    std::string header;
    /// The rest of the generation prompt, such as "<think>\n", which only some answers start with.
    std::string prefill;
  };

  /// The marker that ends a turn, or nothing if there is none.
  struct Stop {
    std::string inside;
    std::string at_end;
  };

  ContentForms forms;
  Opening after_user;
  Opening after_tool;
  Stop after_text;
  Stop after_call;
  /// Why answers cannot be found in this template's text, if so.
  std::string problem;
};

/// `variables` is a dict. Throws jinja::LimitExceeded.
TurnSyntax learn_turn_syntax(const Renderer& renderer, const Data& variables);

}  // namespace tokenmill::chat
