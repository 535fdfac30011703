#pragma once

#include <string_view>
#include <vector>

#include "encoders/chat/chat_format.h"
#include "encoders/chat/layouts/shapes.h"
#include "encoders/chat/losses.h"

namespace tokenmill::chat {

/// What all the readers of a record go by.
struct Reading {
  const ChatOptions& options;
  const ChatFormat& format;
  const LossPolicy& losses;
  Arena& arena;
  Notes& notes;
};

/// Turns messages of any known spelling into OpenAI's form. Every method throws BadRecord.
class MessageReader {
 public:
  explicit MessageReader(const Reading& reading)
      : in_(reading),
        arena_(reading.arena),
        is_replica_(reading.options.replica),
        parses_arguments_(reading.options.parse_arguments || reading.format.parses_arguments()) {}

  /// Adds a list of messages, or one. Those that name no role have `role`.
  void add_items(const Data& items, std::vector<Message>& messages, std::optional<Role> role = std::nullopt);
  /// `content` is text, a number or a list of parts.
  void add_content(Role role, const Data& content, std::vector<Message>& messages);

  /// Whether any message so far had an image, a video or a sound among its parts.
  bool has_media_parts() const { return has_media_parts_; }

 private:
  struct Parts;

  void add_item(const Data& item, std::optional<Role> role, std::vector<Message>& messages);
  void add_exchange(const Data& item, std::vector<Message>& messages);
  void add_message(const RoleSpelling& role, const Data& item, std::vector<Message>& messages);
  void add_reasoning_item(const Data& item, std::vector<Message>& messages);
  Data other_members(const RoleSpelling& role, const Data& item, const Data& content);
  void read_spans(const Data& item, Message& message);
  void set(Message& message, std::string_view key, const Data& value);

  // In message_calls.cpp.
  void add_call_message(const Data& item, const Data& calls, std::vector<Message>& messages);
  void add_result(const Data& content, const Data& id, const Data& name, std::vector<Message>& messages);
  void add_with_responses(Message answer, std::vector<Message>& messages);
  void read_calls(Message& message);
  void add_calls(const Data& calls, Message& message);

  // In message_parts.cpp.
  /// Results become messages of their own. Returns false if nothing else is left of the message.
  bool read_parts(const Data& given, Message& message, std::vector<Message>& messages);
  void read_part(const Data& part, Message& message, Parts& parts, std::vector<Message>& messages);
  void read_result(const Data& part, const Data& value, std::vector<Message>& messages);
  void read_reasoning_parts(Message& message);
  Data flagged_text(const Data& part, const Data& text, const Message& message);
  void lose_hidden_reasoning();

  const Reading& in_;
  Arena& arena_;
  bool is_replica_;
  bool parses_arguments_;
  bool has_media_parts_ = false;
  /// Whether the last message holds just the reasoning for the answer that comes next.
  bool awaits_answer_ = false;
};

}  // namespace tokenmill::chat
