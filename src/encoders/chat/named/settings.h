#pragma once

#include <optional>
#include <string>
#include <vector>

#include "encoders/chat/named/definition.h"
#include "encoders/chat/named/swift_behaviour.h"
#include "encoders/chat/named/weighing.h"
#include "tokenmill/chat.h"

namespace tokenmill::chat::named {

using Train = ChatOptions::Train;

/// The variables that a record's "chat_template_kwargs" may set too.
struct Thinking {
  std::optional<bool> is_enabled;
  std::optional<bool> is_preserved;
  std::optional<std::string_view> response_prefix;

  /// A copy, overridden by the values in `variables`. Throws std::invalid_argument.
  Thinking with(const Data& variables) const;
};

/// A named template, with the chat options applied to it.
class Settings {
 public:
  /// Throws JsonError for a fault in the fields, TokenizerError and std::invalid_argument.
  Settings(std::string template_name, const Json& fields, const Tokenizer& tokenizer,
           const ChatOptions& options, const JinjaFallback& fallback);

  /// Whether an answer's reasoning goes into its text, between <think> tags.
  bool writes_reasoning() const {
    return !is_replica && (definition.thinking_prefix.starts_with("<think>") ||
                           definition.non_thinking_prefix.starts_with("<think>"));
  }

  /// For the steps of one row.
  StepScope scope_for(const Conversation& conversation, Arena& arena) const;

  std::string name;
  Definition definition;
  SwiftBehaviour swift;
  Train train;
  bool stores_weights;
  bool is_replica;
  /// Trains the last suffix even after an untrained answer, as ms-swift does.
  bool always_trains_suffix;
  Weighing weighing;
  Thinking thinking;
  bool adds_non_thinking_prefix = true;
  Json identity;

 private:
  Arena arena_;
  Data variables_;
  Data files_;
  Data model_name_;
};

}  // namespace tokenmill::chat::named
