#include "encoders/chat/media/text_edits.h"

#include <algorithm>
#include <numeric>

namespace tokenmill::chat {

std::vector<Range> find_in_template(const TracedChat& chat, std::string_view text) {
  std::vector<Range> found;
  for (std::size_t at = 0; (at = chat.text.find(text, at)) != std::string::npos; at += text.size()) {
    const auto data = std::ranges::upper_bound(chat.data, at, {}, &Range::end);
    if (data == chat.data.end() || data->begin >= at + text.size()) found.push_back({at, at + text.size()});
  }
  return found;
}

std::vector<Range> apply_edits(std::span<const TextEdit> edits, TracedChat& chat, std::span<Answer> answers) {
  std::vector<Range> places(edits.size());
  if (edits.empty()) return places;
  std::vector<std::size_t> order(edits.size());
  std::iota(order.begin(), order.end(), 0);
  const auto old_begin = [&](std::size_t i) { return edits[i].old.begin; };
  std::ranges::sort(order, {}, old_begin);
  std::string text;
  std::size_t done = 0;
  for (const std::size_t i : order) {
    text += chat.slice(done, edits[i].old.begin);
    places[i] = {text.size(), text.size() + edits[i].text.size()};
    text += edits[i].text;
    done = edits[i].old.end;
  }
  chat.text = text.append(chat.slice(done, chat.text.size()));
  const auto moved = [&](std::size_t at) {
    const auto next = std::ranges::lower_bound(order, at, {}, old_begin);
    if (next == order.begin()) return at;
    const std::size_t before = *std::prev(next);
    return places[before].end + (at - std::min(at, edits[before].old.end));
  };
  const auto move = [&](Range& range) { range = {moved(range.begin), moved(range.end)}; };
  std::ranges::for_each(chat.data, move);
  std::ranges::for_each(chat.untrained, move);
  std::ranges::for_each(answers, move, &Answer::range);
  chat.runs.clear();
  return places;
}

}  // namespace tokenmill::chat
