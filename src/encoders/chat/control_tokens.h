#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "encoders/chat/dialect.h"
#include "encoders/chat/stop_tokens.h"

namespace tokenmill::chat {

/// The added tokens whose spelling stays ordinary text when a record has it.
class ControlTokens {
 public:
  /// By default those are the tokens that open or close a turn, BOS, EOS and the pad. `frames` are texts that
  /// a template writes around turns; markers of reasoning and of calls in them do not count. With
  /// `split_special_tokens`, they are all special tokens too, or none at all.
  ControlTokens(const Tokenizer& tokenizer, std::optional<bool> split_special_tokens, const StopTokens& stops,
                std::span<const std::string> frames);

  bool has(TokenId id) const { return id < is_control_.size() && is_control_[id]; }

 private:
  std::vector<bool> is_control_;
};

/// Adds what a Jinja template writes around turns. `variables` is a dict. Throws jinja::LimitExceeded.
void add_turn_frames(const Renderer& renderer, const Dialect& dialect, const Data& variables,
                     const StopTokens& stops, std::vector<std::string>& frames);

}  // namespace tokenmill::chat
