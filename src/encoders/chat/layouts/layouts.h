#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "encoders/chat/layouts/messages.h"
#include "encoders/chat/layouts/record_fields.h"

namespace tokenmill::chat {

struct Example {
  Conversation chosen;
  std::optional<Conversation> rejected;
  /// In unpaired preference data: whether the answer is a good one.
  std::optional<bool> is_desirable;
  /// Whether --keep stores the field that says so.
  bool keeps_label = false;
  /// In place of a conversation: a list of objects with a "text" and a "label" that says whether it is
  /// trained.
  Data segments{};
};

/// Finds the conversation in a record, whichever of the usual layouts it has, and checks that the record says
/// nothing else. `values` are those of the table's fields. Throws BadRecord.
Example read_example(const FieldTable& table, std::span<const Value> values, const Reading& reading);

}  // namespace tokenmill::chat
