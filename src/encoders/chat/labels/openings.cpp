#include "encoders/chat/labels/openings.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "base/text.h"
#include "encoders/chat/markup.h"

namespace tokenmill::chat {
namespace {

/// How far a text agrees with a prompt.
struct Agreement {
  std::size_t in_prompt = 0;
  std::size_t in_text = 0;
  bool is_whole = false;
};

/// The text starts with `gap` bytes of the template's. A prefill such as <think> may go on into the answer's
/// own text.
Agreement agreement(std::string_view prompt, std::string_view text, std::size_t gap) {
  if (prompt.size() <= gap && text.starts_with(prompt)) return {prompt.size(), prompt.size(), true};
  const SharedStart shared = shared_start(prompt, text.substr(0, gap));
  Agreement found{shared.first, shared.second};
  if (is_all_spaces(text.substr(shared.second, gap - shared.second))) {
    for (SharedStart at = shared;;) {
      const Lexeme expected = next_lexeme(prompt, at.first);
      const Lexeme written = next_lexeme(text, at.second);
      if (expected.text.empty() || expected.text != written.text) break;
      at = {expected.end, written.end};
      // Words count only with all the rest, since an answer may start with them by chance.
      if (expected.is_marker() || is_all_spaces(prompt.substr(at.first))) found = {at.first, at.second};
    }
  }
  found.is_whole = is_all_spaces(prompt.substr(found.in_prompt));
  while (found.in_prompt < prompt.size() && found.in_text < text.size() &&
         prompt[found.in_prompt] == text[found.in_text] &&
         kBlanks.find(text[found.in_text]) != kBlanks.npos) {
    ++found.in_prompt;
    ++found.in_text;
  }
  return found;
}

/// The bytes of the text that are the end of the prompt's `rest`, as </think> is of <think></think>.
std::size_t size_of_prompts_end(std::string_view rest, std::string_view text, std::size_t gap) {
  for (Lexeme next = next_lexeme(rest); !next.text.empty(); next = next_lexeme(rest, next.end)) {
    if (!next.is_marker()) continue;
    if (const Agreement end = agreement(rest.substr(next.begin()), text.substr(0, gap), gap); end.is_whole)
      return end.in_text;
  }
  return 0;
}

/// The longest agreement with a header anywhere in the gap, and the first of those. Nothing agrees if there
/// is none.
Agreement find_header(std::string_view header, std::string_view text, std::size_t gap) {
  const Lexeme start = next_lexeme(header);
  header.remove_prefix(start.begin());
  Agreement best;
  for (Lexeme next = next_lexeme(text.substr(0, gap)); !next.text.empty();
       next = next_lexeme(text.substr(0, gap), next.end)) {
    if (!next.is_like(start)) continue;
    const Agreement found = agreement(header, text.substr(next.begin()), gap - next.begin());
    if (found.in_prompt + start.begin() > best.in_prompt)
      best = {found.in_prompt + start.begin(), found.in_text + next.begin(), found.is_whole};
  }
  return best;
}

bool are_alike(std::string_view one, std::string_view other) {
  if (one == other) return true;
  const SharedStart shared = shared_start(one, other);
  return is_all_spaces(one.substr(shared.first)) && is_all_spaces(other.substr(shared.second));
}

}  // namespace

void refuse_labels(std::size_t message, const std::string& cause) {
  throw BadRecord("labels_unsure",
                  fmt::format("cannot tell what to train in message {}: the template {}", message + 1, cause),
                  "Use a template that suits the data (‹--chat-template›)");
}

Openings::Prompt& Openings::prompt_for(const Place& place) {
  constexpr std::size_t kMaxKept = 16;
  const bool follows_result = place.after == After::result;
  const std::string_view gap = chat_.slice(place.gap.begin, place.gap.end);
  for (Prompt& known : prompts_) {
    if (known.follows_result == follows_result && are_alike(known.gap, gap)) return known;
  }
  if (prompts_.size() == kMaxKept) prompts_.clear();
  Prompt prompt{follows_result, gap, probes_.context(place.context_end, follows_result), {}};
  std::optional<TracedChat> asked = probes_.render(prompt.context, true);
  if (!asked && place.after != After::other) {
    // The template needs more than the excerpt.
    const std::span<const Message> all = probes_.record().messages.first(place.context_end);
    prompt.context.assign(all.begin(), all.end());
    asked = probes_.render(prompt.context, true);
  }
  if (asked) prompt.text = asked->tail();
  const Agreement found = agreement(prompt.text, gap, gap.size());
  const bool is_evident = asked && found.is_whole && is_all_spaces(gap.substr(found.in_text));
  if (!is_evident && (!asked || !probes_.record().renderer.mentions("add_generation_prompt")))
    complete_header(prompt, place);
  return prompts_.emplace_back(std::move(prompt));
}

std::optional<std::string> Openings::gap_before_plain_answer(const Prompt& prompt, const Place& place,
                                                             std::string_view reasoning) {
  std::vector<Message> messages = prompt.context;
  messages.push_back(probes_.made_up_answer(place.answer, reasoning));
  const std::optional<TracedChat> chat = probes_.render(messages);
  if (!chat) return std::nullopt;
  const auto run = std::ranges::find(chat->runs, prompt.context.size(), &TracedChat::Run::message);
  if (run == chat->runs.end()) return std::nullopt;
  return std::string(chat->gap_before(static_cast<std::size_t>(run - chat->runs.begin())));
}

/// A template without a generation prompt may still have a header: what every answer starts with.
void Openings::complete_header(Prompt& prompt, const Place& place) {
  std::optional<std::string> plain = gap_before_plain_answer(prompt, place);
  if (!plain) refuse_labels(place.answer, "writes neither a generation prompt nor a plain answer there");
  // Some end every conversation with the prompt.
  const std::string_view trailer = endings_.trailer(place.answer);
  if (!trailer.empty() && jinja::strip_spaces(prompt.text).ends_with(trailer) &&
      plain->find(next_lexeme(trailer).text) != plain->npos) {
    prompt.header = prompt.text.rfind(trailer);
    return;
  }
  if (const std::optional<std::string> reasoned = gap_before_plain_answer(prompt, place, "Thought"))
    plain->resize(agreement(*reasoned, *plain, plain->size()).in_text);
  const SharedStart closing = shared_start(prompt.text, *plain);
  if (is_all_spaces(std::string_view(*plain).substr(closing.second)) &&
      is_all_spaces(std::string_view(prompt.text).substr(closing.first)) && !is_all_spaces(prompt.text))
    return;
  // The model writes the space before its first word itself.
  while (plain->ends_with(' ')) plain->pop_back();
  prompt.text = std::move(*plain);
  prompt.header = std::min(closing.second, prompt.text.size());
}

std::size_t Openings::header_of(Prompt& prompt) {
  if (!prompt.header) {
    const std::optional<TracedChat> closed = probes_.render(prompt.context);
    prompt.header = closed ? shared_start(prompt.text, closed->tail()).first : 0;
  }
  return *prompt.header;
}

std::size_t Openings::begin_without_header(const Prompt& prompt, const Place& place, std::size_t matched) {
  const std::string_view gap = chat_.slice(place.gap.begin, place.gap.end);
  if (is_all_spaces(gap.substr(std::min(matched, gap.size())))) return matched;
  if (place.after != After::other) {
    const std::optional<std::string> plain = gap_before_plain_answer(prompt, place);
    return plain ? std::max(matched,
                            agreement(jinja::strip_spaces(*plain, jinja::kRight), gap, gap.size()).in_text)
                 : matched;
  }
  // The gap has an empty question, a system text or the conversation's start.
  const std::string_view whole = jinja::strip_spaces(prompt.text);
  if (const std::size_t at = whole.empty() ? gap.npos : gap.rfind(whole); at != gap.npos)
    return at + whole.size();
  const std::span<const Message> messages = probes_.record().messages;
  // Some templates join answers that follow each other, or that have only results between them.
  std::size_t results = 0;
  while (results < place.answer && messages[place.answer - results - 1].role == Role::tool) ++results;
  if (results < place.answer && messages[place.answer - results - 1].role == Role::assistant)
    return results == 0 ? 0 : next_lexeme(gap).begin();
  const Message& answer = messages[place.answer];
  const bool is_plain = !has_calls(answer) && std::ranges::none_of(kThoughtKeys, [&](auto key) {
    return jinja::is_true(answer.fields[key]);
  });
  if (!is_plain) refuse_labels(place.answer, "does not start it with " + quote(prompt.text));
  return gap.size();
}

std::size_t Openings::find(const Place& place) {
  const std::size_t begin = after_prompt(place);
  if (place.after != After::result || begin >= place.gap.end ||
      !next_lexeme(chat_.slice(begin, place.gap.end)).is_marker())
    return begin;
  // Some templates prompt for nothing after a result, and yet start the answer with the usual header.
  if (Prompt& own = prompt_for(place); !is_all_spaces(std::string_view(own.text).substr(header_of(own))))
    return begin;
  Prompt& usual = prompt_for({{begin, place.gap.end}, After::other, place.answer, place.answer});
  const std::string_view header = std::string_view(usual.text).substr(header_of(usual));
  const std::string_view rest = chat_.slice(begin, place.gap.end);
  return is_all_spaces(header) || !next_lexeme(header).is_like(next_lexeme(rest))
             ? begin
             : begin + agreement(header, rest, rest.size()).in_text;
}

std::size_t Openings::after_prompt(const Place& place) {
  Prompt& prompt = prompt_for(place);
  const std::string_view text = std::string_view(chat_.text).substr(place.gap.begin);
  const std::size_t gap = place.gap.end - place.gap.begin;
  Agreement found = place.after == After::other ? Agreement() : agreement(prompt.text, text, gap);
  if (found.is_whole) return place.gap.begin + found.in_text;

  const std::string_view expected = prompt.text;
  const std::size_t header = header_of(prompt);
  if (is_all_spaces(expected.substr(header, std::max(header, found.in_prompt) - header))) {
    // What closes the message before may differ too.
    const Agreement later = find_header(expected.substr(header), text, gap);
    if (later.in_prompt == 0) return place.gap.begin + begin_without_header(prompt, place, found.in_text);
    found = {header + later.in_prompt, later.in_text, later.is_whole};
  }
  if (found.is_whole || found.in_text >= gap) return place.gap.begin + found.in_text;
  const std::string_view rest = expected.substr(found.in_prompt);
  const std::string_view written = text.substr(found.in_text, gap - found.in_text);
  if (next_lexeme(rest).is_word() && next_lexeme(written).is_word())
    refuse_labels(place.answer, "does not start it with " + quote(expected.substr(header)));
  return place.gap.begin + found.in_text + size_of_prompts_end(rest, written, written.size());
}

}  // namespace tokenmill::chat
