#include "encoders/chat/length_limit.h"

#include <algorithm>

#include "encoders/chat/media/media_rows.h"

namespace tokenmill::chat {

bool has_trained(const Row& row) {
  return std::ranges::any_of(row.weights, [](float weight) { return weight > 0; });
}

bool LengthLimit::fit(Row& row) const {
  using TooLong = ChatOptions::TooLong;
  if (!is_exceeded_by(row)) return true;
  if (policy == TooLong::split) return row.media.empty();
  if (policy == TooLong::drop || policy == TooLong::turns) return false;
  const bool from_left = policy == TooLong::cut_left;
  if (!row.media.empty()) return truncate_around_media(row, *length, from_left, keeps_all_media);
  const std::size_t lost = row.ids.size() - *length;
  row.notes.add("cut");
  row.notes.add("cut_tokens", lost);
  const auto shorten = [&](auto& items) {
    const auto first = from_left ? items.begin() : items.end() - static_cast<std::ptrdiff_t>(lost);
    items.erase(first, first + static_cast<std::ptrdiff_t>(lost));
  };
  shorten(row.ids);
  shorten(row.weights);
  if (!row.targets.empty()) shorten(row.targets);
  const auto is_cut_through = [&](const Range& answer) {
    return answer.begin < *length && *length < answer.end;
  };
  // Nothing comes before the first token to predict it from.
  if (from_left && !trains_first_token) row.weights[0] = 0;
  if (!from_left && std::ranges::any_of(row.answers, is_cut_through)) row.has_stop = false;
  return true;
}

bool LengthLimit::split(const Row& row, Notes& notes, TakeRows take) const {
  std::size_t text_bytes = row.text_bytes;
  bool has_row = false;
  for (std::size_t begin = 0; begin < row.ids.size(); begin += *length) {
    const std::size_t end = std::min<std::size_t>(begin + *length, row.ids.size());
    Row part;
    part.ids.assign(row.ids.data() + begin, row.ids.data() + end);
    part.weights.assign(row.weights.data() + begin, row.weights.data() + end);
    if (!row.targets.empty()) part.targets.assign(row.targets.data() + begin, row.targets.data() + end);
    part.weights[0] = 0;
    if (!has_trained(part)) {
      notes.add("cut_tokens", end - begin);
      continue;
    }
    part.text_bytes = std::exchange(text_bytes, 0);
    has_row = true;
    take({&part, 1});
  }
  notes.add("split");
  return has_row;
}

}  // namespace tokenmill::chat
