#include "encoders/chat/weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "encoders/chat/chat_format.h"
#include "encoders/chat/layouts/values.h"
#include "jinja/printing.h"
#include "records/record.h"

namespace tokenmill::chat {
namespace {

/// As JSON, since Python's == takes 1, 1.0 and true for the same.
bool is_same_value(const Data& one, const Data& other) {
  if (one.is(Kind::dict) && other.is(Kind::dict) && one.items == other.items) return true;
  Arena arena;
  return jinja::to_json(arena, one).text() == jinja::to_json(arena, other).text();
}

bool is_same_message(const Message& one, const Message& other) {
  return is_same_value(one.fields, other.fields);
}

std::size_t last_answer(const std::vector<Message>& messages) {
  std::size_t end = messages.size();
  while (end != 0 && messages[end - 1].role != Role::assistant) --end;
  return end == 0 ? 0 : end - 1;
}

bool says_nothing(const Data& value) {
  if (!value.is(Kind::list)) return is_blank(value);
  return std::ranges::all_of(value.list(),
                             [](const Data& part) { return is_text_part(part) && is_blank(part["text"]); });
}

bool is_empty_answer(const Message& message) {
  return message.role == Role::assistant && says_nothing(message.fields["content"]) && !has_calls(message) &&
         std::ranges::all_of(kThoughtKeys,
                             [&](std::string_view key) { return says_nothing(message.fields[key]); });
}

}  // namespace

float frame_weight(const ChatOptions& options) {
  return options.train == ChatOptions::Train::everything ? 1 : 0;
}

std::vector<float> weights_of(const Conversation& conversation, const ChatOptions& options) {
  const std::vector<Message>& messages = conversation.messages;
  std::vector<float> weights(messages.size(), frame_weight(options));
  bool is_last_round = true;
  bool has_answer = false;
  for (std::size_t i = messages.size(); i-- != 0;) {
    const Message& message = messages[i];
    if (message.role == Role::user && has_answer) is_last_round = false;
    if (message.role != Role::assistant) continue;
    has_answer = true;
    // The flags of a text are not those of the calls that follow it.
    const bool are_apart = message.later_calls && message.later_calls->follow_text && !options.replica;
    const auto [loss, scale] = message.calls_training().or_else(
        are_apart && message.training.is_off() ? Training() : message.training);
    weights[i] =
        loss.value_or(train_of(options) != ChatOptions::Train::last || is_last_round) ? scale.value_or(1) : 0;
    if (weights[i] != 0 && weights[i] != 1 && !options.loss_scale) {
      throw BadRecord(
          "weighted",
          fmt::format("message {} has the weight {}, which labels cannot hold", i + 1, weights[i]),
          "Pass ‹--loss-scale› to store weights");
    }
  }
  return weights;
}

std::size_t untrain_empty_answers(Conversation& conversation, const ChatOptions& options) {
  if (options.replica || options.swift_version || options.train == ChatOptions::Train::everything ||
      std::ranges::none_of(conversation.messages, is_empty_answer))
    return 0;
  const std::vector<float> weights = weights_of(conversation, options);
  std::size_t count = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    Message& message = conversation.messages[i];
    if (weights[i] == 0 || message.training.loss || message.training.scale || !is_empty_answer(message))
      continue;
    message.training.loss = false;
    ++count;
  }
  return count;
}

bool are_same(const Conversation& one, const Conversation& other) {
  for (std::size_t i = 0; i < one.media.size(); ++i) {
    if (!std::ranges::equal(one.media[i], other.media[i], is_same_value, &MediaItem::source,
                            &MediaItem::source))
      return false;
  }
  // Sides mostly differ at their ends.
  return std::ranges::equal(one.messages | std::views::reverse, other.messages | std::views::reverse,
                            is_same_message) &&
         is_same_value(one.tools, other.tools);
}

void train_after_shared_start(Conversation& chosen, Conversation& rejected) {
  const auto differs = std::ranges::mismatch(chosen.messages, rejected.messages, is_same_message).in1;
  // Sides that differ only in their media or tools are about their last round.
  if (differs == chosen.messages.end() && chosen.messages.size() == rejected.messages.size()) return;
  const auto shared = static_cast<std::size_t>(differs - chosen.messages.begin());
  for (Conversation* side : {&chosen, &rejected}) {
    // A side that is the start of the other still has an answer to compare.
    const std::size_t first =
        std::min({shared, last_answer(chosen.messages), last_answer(rejected.messages)});
    for (std::size_t i = 0; i < side->messages.size(); ++i) {
      Message& message = side->messages[i];
      if (message.role != Role::assistant) continue;
      message.train_unless_flagged(i >= first);
    }
  }
}

}  // namespace tokenmill::chat
