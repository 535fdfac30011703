#pragma once

#include <span>
#include <string_view>

#include "encoders/chat/named/draft.h"
#include "encoders/chat/named/rounds.h"

namespace tokenmill::chat::named {

/// The ids and texts of a row that come from the tokenizer or the request, and not from the template.
struct Surroundings {
  /// The tokenizer's own ids. Closing ones take the suffix's place.
  std::span<const TokenId> opening;
  std::span<const TokenId> closing;
  /// A stop token, added after a suffix that has none.
  std::span<const TokenId> added_stop;
  /// An answer that ends with one of these has stopped by itself.
  std::span<const std::string> stop_words;
  /// The text that opens the answer in a generation prompt.
  std::string_view response_prefix;
  /// Whether a last answer is left for the model to go on with.
  bool is_open;
};

/// Fills the definition's pieces in, and weighs them.
Draft write_draft(const Dialogue& dialogue, const Settings& settings, const Surroundings& surroundings,
                  std::vector<LeftOut>& left_out);

}  // namespace tokenmill::chat::named
