#pragma once

#include <optional>
#include <string>
#include <vector>

#include "encoders/chat/named/definition.h"
#include "encoders/chat/named/weighing.h"
#include "tokenmill/chat.h"

namespace tokenmill::chat::named {

using Version = ChatOptions::SwiftVersion;
using Train = ChatOptions::Train;

/// The variables that a record's "chat_template_kwargs" may set too.
struct Thinking {
  std::optional<bool> is_enabled;
  std::optional<bool> is_preserved;
  std::optional<std::string_view> response_prefix;

  /// With what the dict sets. Throws std::invalid_argument.
  Thinking with(const Data& variables) const;
};

/// A definition with the options that bear on it.
class Settings {
 public:
  /// Throws JsonError for a fault in the fields, TokenizerError and std::invalid_argument.
  Settings(std::string template_name, const Json& fields, const Tokenizer& tokenizer,
           const ChatOptions& options);

  /// Whether an answer's reasoning goes into its text, between <think> tags.
  bool writes_reasoning() const {
    return !is_replica && (definition.thinking_prefix.starts_with("<think>") ||
                           definition.non_thinking_prefix.starts_with("<think>"));
  }

  std::string name;
  Definition definition;
  Version version;
  Train train;
  bool stores_weights;
  bool is_replica;
  /// As ms-swift does, even after an answer that is not trained.
  bool always_trains_suffix;
  Weighing weighing;
  Thinking thinking;
  bool adds_non_thinking_prefix = true;
  Json identity;

 private:
  Arena arena_;
};

}  // namespace tokenmill::chat::named
