#pragma once

#include <string_view>
#include <vector>

#include "encoders/chat/conversation.h"

namespace tokenmill::chat {

/// Turns messages of any known spelling into OpenAI's form. Every method throws BadRecord.
class MessageReader {
 public:
  MessageReader(Arena& arena, Notes& notes, bool parse_arguments)
      : arena_(arena), notes_(notes), parse_arguments_(parse_arguments) {}

  /// Adds a list of messages, or one.
  void add_items(const Data& items, std::vector<Message>& messages);
  void add_text(Role role, const Data& text, std::vector<Message>& messages);
  /// Adds the turns of "\n\nHuman: ...\n\nAssistant: ...". Returns false for any other text.
  bool add_transcript(std::string_view text, std::vector<Message>& messages);

  /// A list in OpenAI's form, or None.
  Data tools(const Data& given);
  /// Text is read as JSON or as a Python literal; any other value stays. `what` names it in a message.
  Data parsed(const Data& value, std::string_view what);

  /// Whether any message so far had an image, a video or a sound among its parts.
  bool has_media_parts() const { return has_media_parts_; }

 private:
  void add_item(const Data& item, std::vector<Message>& messages);
  void add_pair(const Data& item, std::vector<Message>& messages);
  void add_calls(const Data& calls, Message& message);
  void read_parts(Message& message, std::vector<Message>& messages);
  void read_calls(Message& message);
  void set(Message& message, std::string_view key, const Data& value);

  Arena& arena_;
  Notes& notes_;
  bool parse_arguments_;
  bool has_media_parts_ = false;
};

}  // namespace tokenmill::chat
