#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "tokenmill/chat.h"

namespace tokenmill::chat::named {

/// How one ms-swift version makes rows. This table is the only code that compares versions.
class SwiftBehaviour {
  using enum ChatOptions::SwiftVersion;
  ChatOptions::SwiftVersion version_;

 public:
  explicit SwiftBehaviour(std::optional<ChatOptions::SwiftVersion> version)
      : version_(version.value_or(v4_5_2)) {}

  static constexpr std::array<std::string_view, 4> kNames{"2.6.1", "3.0.0", "3.10.0", "4.5.2"};
  std::string_view name = kNames[static_cast<std::size_t>(version_)];
  bool is_current = version_ == v4_5_2;

  /// Leaves out a round without text, and writes no separator before an empty query.
  bool skips_empty_rounds = version_ < v3_0_0;
  /// With "auto_add_bos", where the ids go that the tokenizer adds after a text. Neither means nowhere.
  bool opens_with_tokenizer_suffix = version_ == v3_0_0;
  bool closes_with_tokenizer_suffix = version_ >= v3_10_0;

  /// Whether it has the built-in styles for tools.
  bool has_tools = version_ >= v3_10_0;
  bool has_thinking = version_ >= v3_10_0;
  /// An answer that ends with a stop word gets no suffix.
  bool has_stop_words = version_ >= v3_10_0;
  bool reads_message_loss = version_ >= v3_10_0;
  bool masks_first_token = version_ >= v3_10_0;
  /// The texts before and after an empty answer are encoded apart.
  bool splits_at_empty_answer = version_ < v3_10_0;
  /// The labels after each earlier answer are the suffix's ids, even where other ids follow.
  bool forces_suffix_labels = version_ < v3_10_0;

  bool has_loss_scale_rules = version_ >= v4_5_2;
  bool has_chatml_newline = version_ >= v4_5_2;
  bool masks_first_token_after_truncation = version_ >= v4_5_2;
  /// Suffix ids that follow the last trained token are trained too, as they are after earlier answers.
  bool trains_last_separator = version_ >= v4_5_2;
  /// Consecutive assistant messages become one, with the first one's "loss" and no "loss_scale".
  bool joins_answer_parts = version_ < v4_5_2;
  /// The last turn starts at the last user message, and so includes the tool calls after it.
  bool last_turn_spans_tool_calls = version_ >= v4_5_2;
  bool allows_tool_result_after_user = version_ >= v4_5_2;
  bool reads_record_template_kwargs = version_ >= v4_5_2;
  /// Earlier answers always get the non-thinking prefix, and a generation prompt the thinking prefix.
  bool has_fixed_thinking_prefixes = version_ < v4_5_2;
};

}  // namespace tokenmill::chat::named
