#pragma once

#include <vector>

#include "encoders/chat/layouts/messages.h"
#include "encoders/chat/layouts/record_fields.h"

namespace tokenmill::chat {

/// A user's text, put together from several fields, a line each. Its methods throw BadRecord.
class Question {
 public:
  Question(RecordFields& fields, const Reading& reading) : fields_(fields), arena_(reading.arena) {}

  void add_field(RecordFields::Entry& entry);
  /// A context that consists of messages goes to `earlier` instead.
  void add_context(MessageReader& reader, std::vector<Message>& earlier);
  void add_choices();

  /// Absent if nothing was added.
  const Data& text() const { return text_; }

 private:
  void add_line(const Data& line);
  void add_choice(std::string_view label, const Data& choice);
  void check_answer_is_no_position(const Data& choices);

  RecordFields& fields_;
  Arena& arena_;
  Data text_;
};

}  // namespace tokenmill::chat
