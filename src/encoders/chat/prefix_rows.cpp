#include "encoders/chat/prefix_rows.h"

#include <algorithm>
#include <ranges>

namespace tokenmill::chat {

PrefixRows::PrefixRows(const Conversation& conversation, std::span<const float> weights,
                       const LengthLimit& limit, Encode encode)
    : conversation_(conversation),
      weights_(weights),
      limit_(limit),
      encode_(encode),
      system_count_(static_cast<std::size_t>(
          std::ranges::find_if(conversation.messages,
                               [](const Message& one) { return one.role != Role::system; }) -
          conversation.messages.begin())),
      window_{system_count_} {}

bool PrefixRows::ends_round(std::size_t answer) const {
  return answer + 1 == weights_.size() || conversation_.messages[answer + 1].role == Role::user;
}

Row PrefixRows::encode_from(std::size_t first, std::span<const std::size_t> answers) const {
  // A window that starts within a round needs a question, and any will do: it is cut off.
  const bool borrows_question = first != system_count_ && conversation_.messages[first].role != Role::user;
  const std::size_t kept = system_count_ + (borrows_question ? 1 : 0);
  const std::size_t skipped = first - kept;
  std::vector<float> weights(answers.back() + 1 - skipped);
  for (const std::size_t answer : answers) weights[answer - skipped] = weights_[answer];
  if (skipped == 0) return encode_({conversation_, weights, 0, false, true});
  Conversation window{{},
                      conversation_.tools,
                      conversation_.documents,
                      conversation_.variables,
                      conversation_.has_empty_system};
  const Message* messages = conversation_.messages.data();
  window.messages.assign(messages, messages + kept);
  window.messages.insert(window.messages.end(), messages + first, messages + answers.back() + 1);
  Row row = encode_({window, weights, 0, false, true});
  for (LeftOut& lost : row.left_out) {
    if (lost.message != LeftOut::kNoMessage && lost.message >= kept) lost.message += skipped;
  }
  return row;
}

std::size_t PrefixRows::later_start(std::size_t answer) const {
  const std::vector<Message>& messages = conversation_.messages;
  const std::size_t half = (window_.first + answer) / 2 + 1;
  for (std::size_t i = half; i < answer; ++i) {
    if (messages[i].role == Role::user && messages[i - 1].role == Role::assistant) return i;
  }
  for (std::size_t i = half; i < answer && messages[system_count_].role == Role::user; ++i) {
    if (has_calls(messages[i]) && messages[i - 1].role == Role::tool) return i;
  }
  return answer;
}

Row PrefixRows::encode_window(std::span<const std::size_t> answers) {
  const std::size_t length = *limit_.length;
  const Message* messages = conversation_.messages.data();
  // A template may write a round anew once it is over, which changes the count of tokens that are cut.
  if (before_round_ && std::ranges::count(messages + window_.first, messages + answers.back(), Role::user,
                                          &Message::role) != 0)
    window_ = *std::exchange(before_round_, std::nullopt);
  Row row = encode_from(window_.first, answers);
  if (window_.first != system_count_ && row.ids.size() < window_.false_tokens + length) {
    window_ = {system_count_};
    before_round_.reset();
    row = encode_from(window_.first, answers);
  }
  row.notes.add("cut_tokens", window_.saved_tokens);
  if (row.ids.size() < window_.false_tokens + 4 * length) return row;

  // Later rows start half way, if this one would then end the same: a template may number its rounds.
  const std::size_t later = later_start(answers.front());
  if (later >= answers.front()) return row;
  const Row shorter = encode_from(later, answers);
  const auto same = static_cast<std::size_t>(
      std::mismatch(row.ids.rbegin(), row.ids.rend(), shorter.ids.rbegin(), shorter.ids.rend()).first -
      row.ids.rbegin());
  if (same < length) return row;
  if (messages[later].role != Role::user && !before_round_) before_round_ = window_;
  window_ = {later, window_.saved_tokens + row.ids.size() - shorter.ids.size(), shorter.ids.size() - same};
  return row;
}

std::optional<Row> PrefixRows::row_for(std::span<const std::size_t> answers) {
  using TooLong = ChatOptions::TooLong;
  if (!limit_.length || limit_.policy == TooLong::split) return encode_from(window_.first, answers);
  if (limit_.policy == TooLong::cut_left)
    return conversation_.has_media() ? encode_from(window_.first, answers) : encode_window(answers);
  if (is_all_hopeless_ || (answers.front() < hopeless_end_ && !ends_round(answers.back())))
    return std::nullopt;

  Row row = encode_from(window_.first, answers);
  const bool forgets = std::ranges::count(row.left_out, Loss::messages, &LeftOut::loss) != 0;
  if (row.answers.empty() || row.answers.front().begin < *limit_.length || forgets) return row;
  // What leads up to a question only grows. Within a round, reasoning counts that a later row may lack.
  const std::size_t first = answers.front();
  std::size_t before = first;
  while (before != 0 && conversation_.messages[before - 1].role == Role::system) --before;
  is_all_hopeless_ = before != 0 && conversation_.messages[before - 1].role == Role::user;
  for (hopeless_end_ = first; hopeless_end_ + 1 < weights_.size() && !ends_round(hopeless_end_);)
    ++hopeless_end_;
  return row;
}

}  // namespace tokenmill::chat
