#pragma once

#include <array>
#include <span>
#include <string>

#include "encoders/chat/layouts/layouts.h"
#include "encoders/chat/layouts/record_fields.h"

namespace tokenmill::chat {

/// Accounts for what a record has beside its conversation. Records often repeat a part of it in another
/// field, which is no loss.
class Leftovers {
 public:
  Leftovers(const Example& example, const Reading& reading) : example_(example), in_(reading) {}

  /// Names the fields that were not taken. Throws BadRecord for one that holds a part of the prompt or the
  /// answer.
  void check_fields(RecordFields& fields);
  /// The same for a prompt that has given way to a whole conversation.
  void check_prompt(std::span<const Message> prompt);

 private:
  enum class Scope : std::uint8_t { prompt, answers, all };

  bool is_said(const Data& value, Scope scope);
  bool is_formatted_copy(const RecordFields::Entry& entry) const;

  const Example& example_;
  const Reading& in_;
  /// By scope: the conversation's texts, gathered when first needed, and the place of the last match.
  std::array<std::pair<std::string, std::size_t>, 3> said_{};
};

/// For fields such as "reasoning": "on", which hold a setting and not an answer's reasoning.
bool is_setting(const Data& value);

}  // namespace tokenmill::chat
