#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "encoders/row_options.h"

namespace tokenmill {

inline constexpr std::string_view kPredictToken = "[P]";
inline constexpr std::string_view kPromptToken = "[T]";
inline constexpr std::string_view kKeyToken = "[K]";
inline constexpr std::array<std::string_view, 4> kTaskTokens{kPredictToken, kPromptToken, kKeyToken, "[Y]"};

/// Where the first task token starts, or npos.
std::size_t find_task_token(std::string_view text);

/// Whether the tokenizer has a [T] that strips the text on both sides, as in PromptCARE's slow tokenizers.
bool slots_take_whitespace(const Tokenizer& tokenizer);

/// The tokenizer for a template with slots: with the task tokens, a mask token, a pad token where one can be
/// told and, if asked, a prefix space. Throws TokenizerError if no token can be the mask.
Tokenizer with_task_tokens(const Tokenizer& tokenizer, const PromptOptions& options);

/// The task tokens that a tokenizer has.
class SlotIds {
 public:
  explicit SlotIds(const Tokenizer& tokenizer);

  bool empty() const { return ids_.empty(); }
  /// Throws BadRecord if a row's own text has given one of them.
  void check_absent(std::span<const TokenId> text_ids) const;

 private:
  std::vector<std::pair<TokenId, std::string_view>> ids_;
  TokenId lowest_ = ~TokenId{0};
};

}  // namespace tokenmill
