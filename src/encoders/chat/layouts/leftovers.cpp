#include "encoders/chat/layouts/leftovers.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/function_ref.h"
#include "base/printable.h"
#include "encoders/chat/layouts/values.h"
#include "encoders/chat/markup.h"
#include "jinja/strings.h"

namespace tokenmill::chat {
namespace {

/// Whether `test` holds for each text and number in a value, apart from those that only label a message.
bool all_texts(const Data& value, FunctionRef<bool(std::string_view)> test) {
  if (value.is(Kind::list))
    return std::ranges::all_of(value.list(), [&](const Data& item) { return all_texts(item, test); });
  if (value.is(Kind::dict)) {
    for (std::size_t i = 0; i < value.size; ++i) {
      const Data& key = value.key(i);
      const bool is_label =
          key.is_text("role") || key.is_text("from") || key.is_text("type") || key.is_text("weight");
      if (!is_label && !all_texts(value.value(i), test)) return false;
    }
    return true;
  }
  if (!is_set(value) || value.is(Kind::boolean)) return true;
  Arena arena;
  return test(jinja::strip_spaces(as_text(arena, value).text()));
}

/// A context or a reasoning field is read only where the record lists no messages.
std::string remedy_for(const RecordFields::Entry& entry, bool lists_messages) {
  const std::string name = printable(entry.name);
  const Meaning meaning = entry.spelling.meaning;
  const std::string_view place = lists_messages                        ? ""
                                 : meaning == Meaning::remark          ? "reasoning"
                                 : entry.spelling.name == "options"    ? "choices"
                                 : entry.spelling.name == "background" ? "context"
                                 : meaning == Meaning::query           ? "context"
                                                                       : "";
  return (place.empty() ? "Put it into a message"
                        : fmt::format("Read it with ‹--rename {}={}›", name, place)) +
         ", pass it over with ‹--rename " + name + "=›";
}

/// Whether a text has no more than a trainer's format adds: markers, roles and headings.
bool is_frame(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = jinja::strip_spaces(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    std::size_t words = 0;
    for (Lexeme next = next_lexeme(line); !next.text.empty(); next = next_lexeme(line, next.end)) {
      const bool is_sign = next.text.size() == 1 && !next.is_word() && !is_ascii_digit(next.text[0]);
      words += next.is_marker() || is_sign || find_role(next.text) != nullptr ? 0 : 1;
    }
    const bool is_heading = words <= 3 && (line.starts_with('#') || line.ends_with(':'));
    // That is how Alpaca's starts.
    if (words != 0 && !is_heading && !line.starts_with("Below is an instruction")) return false;
  }
  return true;
}

}  // namespace

bool is_setting(const Data& value) {
  constexpr std::string_view kSettings[] = {"on",   "off",  "true", "false",  "yes", "no",
                                            "none", "auto", "low",  "medium", "high"};
  if (!value.is(Kind::string)) return !value.is(Kind::list);
  return std::ranges::any_of(kSettings,
                             [&](std::string_view one) { return equal_in_any_case(one, value.text()); });
}

bool Leftovers::is_said(const Data& value, Scope scope) {
  auto& [said, matched] = said_[static_cast<std::size_t>(scope)];
  if (said.empty()) {
    std::string all;
    const auto gather = [&all](std::string_view text) {
      all.append(text).push_back('\0');
      return true;
    };
    for (const Conversation* side : {&example_.chosen, example_.rejected ? &*example_.rejected : nullptr}) {
      if (side == nullptr) continue;
      for (const Message& message : side->messages) {
        if (scope == Scope::all || (scope == Scope::answers) == (message.role == Role::assistant))
          all_texts(message.fields, gather);
      }
      if (scope != Scope::answers) all_texts(side->tools, gather);
    }
    said = std::move(all);
  }
  // A copy has its texts in order, so going on from the last match takes one pass.
  return all_texts(value, [&said = said, &matched = matched](std::string_view text) {
    std::size_t at = jinja::find_text(said, text, matched);
    if (at == text.npos) at = jinja::find_text(said, text);
    if (at != text.npos) matched = at;
    return at != text.npos;
  });
}

/// Alpaca's files and many others also have each example, or its prompt, in a trainer's format.
bool Leftovers::is_formatted_copy(const RecordFields::Entry& entry) const {
  if (!entry.value.is(Kind::string) || (entry.spelling.name != "text" && entry.spelling.name != "prompt"))
    return false;
  std::string_view rest = entry.value.text();
  bool has_question = false;
  bool has_more = false;
  for (const Message& message : example_.chosen.messages) {
    const bool is_found = all_texts(message.fields["content"], [&](std::string_view text) {
      // The format may put headings between the instruction and the input.
      for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
        end = std::min(text.find('\n', begin), text.size());
        const std::string_view line = jinja::strip_spaces(text.substr(begin, end - begin));
        const std::size_t at = jinja::find_text(rest, line);
        if (at == rest.npos) return false;
        has_more |= !is_frame(rest.substr(0, at));
        rest.remove_prefix(at + line.size());
      }
      return true;
    });
    if (!is_found && message.role != Role::system) break;
    // A whole example may well have its template's system text.
    if (has_question && message.role == Role::assistant && entry.spelling.name == "text") return true;
    has_question |= message.role == Role::user && !is_blank(message.fields["content"]);
  }
  return has_question && !has_more && is_frame(rest);
}

void Leftovers::check_fields(RecordFields& fields) {
  for (const RecordFields::Entry& entry : fields.all()) {
    if (entry.is_taken || entry.is_kept || is_blank(entry.value)) continue;
    in_.notes.add_unread(std::string(entry.name));
    const Meaning meaning = entry.spelling.meaning;
    const bool is_the_judges =
        example_.rejected && (meaning == Meaning::reasoning || meaning == Meaning::remark);
    if (entry.spelling.standing == Standing::doubtful || is_the_judges || in_.options.replica ||
        (meaning == Meaning::reasoning && is_setting(entry.value)))
      continue;
    const Data value = messages_in_cell(in_.arena, entry.value);
    // A question may have the words of its answer, and an answer those of its context.
    const Scope scope = holds_messages(value) || meaning == Meaning::history ||
                                entry.spelling.name == "text" || entry.spelling.name == "tool_calls"
                            ? Scope::all
                        : is_of_answer(meaning) ? Scope::answers
                                                : Scope::prompt;
    if (is_formatted_copy(entry) || is_said(value, scope)) continue;
    in_.losses.settle(Loss::fields,
                      "the field " + quote(entry.name) +
                          " has no place in the conversation, which does not repeat it: " +
                          quote(as_text(in_.arena, entry.value).text(), 60),
                      remedy_for(entry, fields.has(Meaning::messages)), in_.notes);
  }
}

void Leftovers::check_prompt(std::span<const Message> prompt) {
  for (const Message& message : prompt) {
    if (in_.options.replica || is_said(message.fields["content"], Scope::all)) continue;
    in_.losses.settle(Loss::fields,
                      "the conversation that was chosen lacks a message of the prompt beside it: " +
                          quote(as_text(in_.arena, message.fields["content"]).text(), 60),
                      "Pass the prompt's field over with ‹--rename NAME=›", in_.notes);
  }
}

}  // namespace tokenmill::chat
