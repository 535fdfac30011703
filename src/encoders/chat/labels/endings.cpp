#include "encoders/chat/labels/endings.h"

#include <algorithm>

#include "encoders/chat/markup.h"

namespace tokenmill::chat {
namespace {

using Stop = Ending::Stop;

/// The stop in a closing text: its last marker, or all of it.
std::string stop_in(std::string_view closing) {
  const Lexeme last = last_lexeme(closing);
  return std::string(last.is_marker() ? last.text : jinja::strip_spaces(closing));
}

std::optional<std::size_t> last_run_of(const TracedChat& chat, std::size_t message) {
  for (std::size_t i = chat.runs.size(); i-- != 0;) {
    if (chat.runs[i].message == message && chat.runs[i].speaker != Role::tool) return i;
  }
  return std::nullopt;
}

std::size_t up_to_next_lexeme(std::string_view text, std::size_t from) {
  return next_lexeme(text, from).begin() + 1;
}

}  // namespace

std::size_t Endings::find_stop(std::string_view text, std::size_t limit, const Closing* closing) const {
  std::size_t end = 0;
  const auto look_for = [&](std::string_view stop) {
    const std::size_t at =
        stop.empty() || limit == 0 ? text.npos : text.substr(0, limit - 1 + stop.size()).find(stop);
    if (at == text.npos) return;
    limit = at;
    end = at + stop.size();
  };
  look_for(stops_.eos);
  std::ranges::for_each(stops_.named, look_for);
  if (closing != nullptr) {
    look_for(closing->inside);
    look_for(closing->at_end);
  }
  return end;
}

std::size_t Endings::find_turn_start(std::string_view text) const {
  // The text starts with such a marker, perhaps after a BOS. The second may instead close an empty message,
  // and then closes a question or an answer too.
  const std::string_view start = chat_.gap_before(0);
  const auto question = std::ranges::find(chat_.runs, Role::user, &TracedChat::Run::speaker);
  const std::string_view closes = question == chat_.runs.end()
                                      ? ""
                                      : next_lexeme(chat_.gap_before(question - chat_.runs.begin() + 1)).text;
  std::size_t first = text.size();
  Lexeme marker = next_lexeme(start);
  for (int count = 0; count < 2 && marker.is_marker(); ++count, marker = next_lexeme(start, marker.end)) {
    const bool is_closing = marker.text == closes || (count == 1 && next_lexeme(text).is_like(marker));
    if (!is_closing && find_stop(marker.text, 1) == 0) first = std::min(first, text.find(marker.text));
  }
  return first;
}

const Endings::Closing& Endings::plain_closing(std::size_t answer) {
  if (closing_) return *closing_;
  Closing& closing = closing_.emplace();
  std::vector<Message> messages = probes_.context(answer, false);
  const std::size_t question = messages.size() - 1;
  messages.back() = probes_.made_up_question();
  const Message reply = probes_.made_up_answer(answer);
  messages.insert(messages.end(), {reply, messages.back(), reply});
  std::optional<TracedChat> chat = probes_.render(messages);
  std::optional<std::size_t> first = chat ? last_run_of(*chat, question + 1) : std::nullopt;
  std::optional<std::size_t> second = chat ? last_run_of(*chat, question + 3) : std::nullopt;
  if (!second) {
    // The template takes one exchange only.
    chat = probes_.render(std::span(messages).first(question + 2));
    second = chat ? last_run_of(*chat, question + 1) : std::nullopt;
    if (!second) return closing;
  }
  const std::string_view last = chat->gap_before(*second + 1);
  const std::string_view inside = first && first != second ? chat->gap_before(*first + 1) : last;

  std::string_view shared = last.substr(0, shared_start(last, inside).first);
  shared = shared.substr(0, find_turn_start(shared));
  if (const std::size_t end = find_stop(shared, shared.size())) shared = shared.substr(0, end);
  if (!is_all_spaces(shared)) {
    closing.inside = closing.at_end = stop_in(shared);
  } else {
    // A marker that the first question has before it too is the user's header.
    const Lexeme next = next_lexeme(inside);
    const std::optional<std::size_t> asked = last_run_of(*chat, question);
    const bool is_header =
        asked && jinja::strip_spaces(chat->gap_before(*asked)).ends_with(jinja::strip_spaces(inside));
    const bool closes_question = asked && next_lexeme(chat->gap_before(*asked + 1)).is_like(next) &&
                                 !is_all_spaces(inside.substr(next.end));
    if (next.is_marker()) closing.up_to_marker = inside.substr(0, next.end);
    if (next.is_marker() && (!is_header || closes_question) && find_turn_start(next.text) != 0)
      closing.inside = next.text;
    const Lexeme final = next_lexeme(last);
    const bool is_prompt =
        asked && final.is_like(next_lexeme(chat->gap_before(*asked + 1))) && !closes_question;
    if (final.is_marker() && find_turn_start(final.text) != 0 && !is_prompt) closing.at_end = final.text;
  }
  const std::size_t stop = closing.at_end.empty() ? 0 : last.find(closing.at_end) + closing.at_end.size();
  closing.trailer = jinja::strip_spaces(last.substr(stop));
  return closing;
}

Ending Endings::without_own_stop(std::size_t size, std::string_view next, bool is_last) const {
  const bool is_marker = next_lexeme(next).is_marker();
  // A model that ends at the next turn's header may never write its EOS.
  std::string stop = is_marker ? "" : stops_.eos;
  // One that the template writes has a meaning of its own, such as asking for a result.
  const auto is_free = [&](const std::string& token) { return !probes_.record().renderer.mentions(token); };
  if (const auto named = std::ranges::find_if(stops_.named, is_free); named != stops_.named.end())
    stop = *named;
  if (stop.empty()) return {size, Stop::unknown, std::string(is_marker ? next_lexeme(next).text : "")};
  return {size, is_last ? Stop::to_add : Stop::none, stop};
}

Ending Endings::after_text(std::size_t answer, std::string_view rest, bool is_last) {
  if (const std::size_t end = find_stop(rest, up_to_next_lexeme(rest, 0))) return {end};
  const Closing& closing = plain_closing(answer);
  const std::string& expected = is_last ? closing.at_end : closing.inside;
  if (!expected.empty()) {
    const std::size_t end = find_stop(rest, rest.size(), &closing);
    return end != 0 ? Ending{end} : Ending{0, Stop::missing, expected};
  }
  if (!is_last && !closing.at_end.empty()) return {0, Stop::none};
  const bool stops_inside =
      !closing.inside.empty() || find_stop(closing.up_to_marker, closing.up_to_marker.size()) != 0;
  if (stops_inside) return is_last ? Ending{0, Stop::to_add, closing.up_to_marker} : Ending{0, Stop::none};
  return without_own_stop(is_last && is_all_spaces(rest) ? rest.size() : 0, closing.up_to_marker, is_last);
}

Ending Endings::after_inner_call(const TracedChat::Run& run, std::string_view rest, bool is_next_placed) {
  if (is_next_placed) {
    if (const std::size_t end = find_stop(rest, find_turn_start(rest))) return {end};
  }
  const Closing& closing = plain_closing(run.message);
  if (is_next_placed) {
    if (const std::size_t end = find_stop(rest, find_turn_start(rest), &closing)) return {end};
  }
  if (const std::size_t at = call_stop_.empty() ? rest.npos : rest.find(call_stop_); at != rest.npos)
    return {at + call_stop_.size()};
  std::vector<Message> messages = probes_.context(run.message, false);
  messages.push_back(probes_.calls_of(run.message, run.has_content));
  const std::optional<TracedChat> alone = probes_.render(messages);
  std::size_t size = alone ? shared_start(rest, alone->tail()).first : rest.size();
  if (!closing.trailer.empty())
    size = jinja::strip_spaces(rest.substr(0, std::min(size, find_turn_start(rest))), jinja::kRight).size();
  if (const std::size_t end = find_stop(rest, up_to_next_lexeme(rest, size), &closing)) {
    size = end;
  } else if (!alone) {
    return {0, Stop::missing, closing.inside};
  } else if (closing.inside.empty() && closing.at_end.empty()) {
    // The model's stops must then include the one that calls for a result.
    const Lexeme next = next_lexeme(rest, size);
    return next.is_marker() ? Ending{size, Stop::unknown, std::string(next.text)}
                            : without_own_stop(size, "", false);
  }
  const Lexeme last = last_lexeme(rest.substr(0, size));
  if (last.is_marker() && rest.find(last.text) == last.begin()) call_stop_ = last.text;
  return {size, last.is_marker() || find_stop(rest, size, &closing) != 0 ? Stop::written : Stop::none};
}

Ending Endings::after_last_call(const TracedChat::Run& run, std::string_view rest) {
  const Closing& closing = plain_closing(run.message);
  if (!closing.trailer.empty()) rest = rest.substr(0, find_turn_start(rest));
  if (const std::size_t end = find_stop(rest, rest.size(), &closing)) return {end};
  const std::size_t size = jinja::strip_spaces(rest, jinja::kRight).size();
  std::vector<Message> messages = probes_.context(run.message, false);
  const std::size_t position = messages.size();
  messages.push_back(probes_.calls_of(run.message, true));
  probes_.add_made_up_results(run.message, messages);
  const std::optional<TracedChat> answered = probes_.render(messages);
  const std::optional<std::size_t> own = answered ? last_run_of(*answered, position) : std::nullopt;
  std::string_view next = own ? answered->gap_before(*own + 1) : "";
  // The template may write more of a call that has a result, such as its id.
  const SharedStart shared = shared_start(rest, next);
  const Lexeme last = last_lexeme(rest);
  const std::size_t same = last.is_marker() ? next.find(last.text) : next.npos;
  next = shared.first == size ? next.substr(shared.second)
         : same != next.npos  ? next.substr(same + last.text.size())
                              : "";
  if (const std::size_t end = find_stop(next, up_to_next_lexeme(next, 0), &closing))
    return {size, Stop::to_add, std::string(next.substr(0, end))};
  if (const std::string& usual = closing.at_end.empty() ? closing.inside : closing.at_end; !usual.empty())
    return last.is_marker() ? Ending{size} : Ending{size, Stop::to_add, usual};
  const Lexeme marker = next_lexeme(next);
  return marker.is_marker() ? Ending{size, Stop::unknown, std::string(marker.text)}
                            : without_own_stop(size, "", true);
}

Ending Endings::find(std::size_t position) {
  const TracedChat::Run& run = chat_.runs[position];
  const std::string_view rest = chat_.gap_before(position + 1);
  const TracedChat::Run* next = position + 1 < chat_.runs.size() ? &run + 1 : nullptr;
  const bool is_last = next == nullptr && (run.message + 1 == probes_.record().messages.size() ||
                                           (position != 0 && chat_.runs[position - 1].message > run.message));
  if (!run.has_call) return after_text(run.message, rest, is_last);
  if (is_last) return after_last_call(run, rest);
  return after_inner_call(run, rest, next != nullptr && next->message - run.message <= 1);
}

}  // namespace tokenmill::chat
