#pragma once

#include <optional>
#include <span>
#include <vector>

#include "encoders/chat/traced_chat.h"

namespace tokenmill::chat {

/// Renders excerpts of a record, with its own tools, call ids and variables, to see what the template writes
/// where the conversation ends or goes on otherwise. An excerpt has a few messages, so a long record takes
/// linear time.
class Probes {
 public:
  explicit Probes(const RenderRequest& record) : record_(record) {}

  /// What leads up to a position: the system messages, the last question and, `with_results`, the calls and
  /// results right before that position.
  std::vector<Message> context(std::size_t position, bool with_results);

  /// An answer without the results that it holds, and perhaps without its text.
  Message calls_of(std::size_t answer, bool keeps_content);
  Message made_up_question();
  /// It has the members that the answer at `like` has for reasoning, since some templates insist on them.
  Message made_up_answer(std::size_t like, std::string_view reasoning = "");
  void add_made_up_results(std::size_t answer, std::vector<Message>& messages);

  /// Nothing if the template fails.
  std::optional<TracedChat> render(std::span<const Message> messages,
                                   bool add_generation_prompt = false) const;

  const RenderRequest& record() const { return record_; }

 private:
  Message with_text(Message message, std::string_view text);

  const RenderRequest& record_;
  Arena arena_;
};

}  // namespace tokenmill::chat
