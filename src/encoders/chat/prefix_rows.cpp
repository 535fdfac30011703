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
      first_(system_count_) {}

bool PrefixRows::ends_round(std::size_t answer) const {
  return answer + 1 == weights_.size() || conversation_.messages[answer + 1].role == Role::user;
}

Row PrefixRows::encode_from(std::size_t first, std::span<const std::size_t> answers) const {
  const std::size_t skipped = first - system_count_;
  std::vector<float> weights(answers.back() + 1 - skipped);
  for (const std::size_t answer : answers) weights[answer - skipped] = weights_[answer];
  if (skipped == 0) return encode_({conversation_, weights, 0, false, true});
  Conversation window{{},
                      conversation_.tools,
                      conversation_.documents,
                      conversation_.variables,
                      conversation_.has_empty_system};
  const Message* messages = conversation_.messages.data();
  window.messages.assign(messages, messages + system_count_);
  window.messages.insert(window.messages.end(), messages + first, messages + answers.back() + 1);
  Row row = encode_({window, weights, 0, false, true});
  for (LeftOut& lost : row.left_out) {
    if (lost.message != LeftOut::kNoMessage && lost.message >= system_count_) lost.message += skipped;
  }
  return row;
}

Row PrefixRows::encode_window(std::span<const std::size_t> answers) {
  const std::size_t length = *limit_.length;
  Row row = encode_from(first_, answers);
  if (first_ != system_count_ && row.ids.size() < false_tokens_ + length) {
    first_ = system_count_;
    saved_tokens_ = false_tokens_ = 0;
    row = encode_from(first_, answers);
  }
  row.notes.add("cut_tokens", saved_tokens_);
  if (row.ids.size() < false_tokens_ + 4 * length) return row;

  // Later rows start half way, if this one would then end the same: a template may number its rounds.
  const std::vector<Message>& messages = conversation_.messages;
  const auto may_start = [&](std::size_t i) {
    return messages[i].role == Role::user && messages[i - 1].role == Role::assistant;
  };
  std::size_t later = (first_ + answers.front()) / 2 + 1;
  while (later < answers.front() && !may_start(later)) ++later;
  if (later >= answers.front()) return row;
  const Row shorter = encode_from(later, answers);
  const auto same = static_cast<std::size_t>(
      std::mismatch(row.ids.rbegin(), row.ids.rend(), shorter.ids.rbegin(), shorter.ids.rend()).first -
      row.ids.rbegin());
  if (same < length) return row;
  first_ = later;
  saved_tokens_ += row.ids.size() - shorter.ids.size();
  false_tokens_ = shorter.ids.size() - same;
  return row;
}

std::optional<Row> PrefixRows::row_for(std::span<const std::size_t> answers) {
  using TooLong = ChatOptions::TooLong;
  if (!limit_.length || limit_.policy == TooLong::split) return encode_from(first_, answers);
  if (limit_.policy == TooLong::cut_left)
    return conversation_.has_media() ? encode_from(first_, answers) : encode_window(answers);
  if (is_all_hopeless_ || (answers.front() < hopeless_end_ && !ends_round(answers.back())))
    return std::nullopt;

  Row row = encode_from(first_, answers);
  const bool forgets = std::ranges::count(row.left_out, Loss::messages, &LeftOut::loss) != 0;
  if (row.answers.empty() || row.answers.front().begin < *limit_.length || forgets) return row;
  // What leads up to a question only grows. Within a round, reasoning counts that a later row may lack.
  const std::size_t first = answers.front();
  is_all_hopeless_ = first != 0 && conversation_.messages[first - 1].role == Role::user;
  for (hopeless_end_ = first; hopeless_end_ + 1 < weights_.size() && !ends_round(hopeless_end_);)
    ++hopeless_end_;
  return row;
}

}  // namespace tokenmill::chat
