#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "encoders/chat/traced_chat.h"

namespace tokenmill::chat {

/// Made-up conversations, for what is true of a template whatever the record.
class SampleChats {
 public:
  SampleChats(const Renderer& renderer, const Data& variables) : renderer_(renderer), variables_(variables) {}

  struct Sample {
    std::vector<Message> messages;
    RenderRequest request;
    TracedChat chat;
  };

  /// Each letter is a message: s, u, a; r for an answer with reasoning, i for one that has it in its text, c
  /// for a call; t for its result, and d for one that is an object. Tools and a system message are added
  /// where the template needs them. Nothing if it fails, or leaves out the message with the letter `needed`.
  /// Throws jinja::LimitExceeded.
  std::optional<Sample> render(std::string_view letters, char needed, const Dialect& dialect);

 private:
  const Renderer& renderer_;
  const Data& variables_;
  Arena arena_;
};

}  // namespace tokenmill::chat
