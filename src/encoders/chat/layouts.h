#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "encoders/chat/conversation.h"
#include "records/record.h"
#include "tokenmill/chat.h"

namespace tokenmill::chat {

struct Example {
  Conversation chosen;
  std::optional<Conversation> rejected;
};

/// Finds the conversation in a record, whichever of the usual layouts it has.
class Layouts {
 public:
  /// Throws std::invalid_argument.
  explicit Layouts(const ChatOptions& options);

  const std::vector<Field>& fields() const { return fields_; }

  /// `values` are those of fields(). Throws BadRecord.
  Example read(std::span<const Value> values, Arena& arena, Notes& notes) const;

 private:
  class Reader;

  ChatOptions options_;
  std::vector<Field> fields_;
  /// For each field, the name that it is read as.
  std::vector<std::string> meanings_;
};

}  // namespace tokenmill::chat
