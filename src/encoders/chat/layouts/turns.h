#pragma once
// From the fields that hold a prompt and its answers to lists of messages. These throw BadRecord.

#include <optional>
#include <vector>

#include "encoders/chat/layouts/messages.h"
#include "encoders/chat/layouts/record_fields.h"

namespace tokenmill::chat {

struct Turns {
  /// Not empty.
  std::vector<Message> chosen;
  std::optional<std::vector<Message>> rejected;
  /// The messages of the prompt that `chosen` did not take over, as it is a whole conversation itself.
  std::vector<Message> replaced;
};

Turns read_turns(RecordFields& fields, MessageReader& reader, const Reading& reading);

/// Adds what the field `name` holds: a message's text, its parts, or messages.
void add_field(Role role, std::string_view name, const Data& value, MessageReader& reader,
               const Reading& reading, std::vector<Message>& messages);

}  // namespace tokenmill::chat
