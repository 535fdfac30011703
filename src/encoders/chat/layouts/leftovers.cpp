#include "encoders/chat/layouts/leftovers.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/function_ref.h"
#include "base/printable.h"
#include "encoders/chat/layouts/values.h"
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

std::string remedy_for(const RecordFields::Entry& entry) {
  const std::string name = printable(entry.name);
  return "Give it a place, as with --rename " + name +
         (entry.spelling.meaning == Meaning::response ? "=response"
          : entry.spelling.meaning == Meaning::system ? "=system"
                                                      : "=context") +
         ", pass it over with --rename " + name + "=";
}

}  // namespace

bool is_setting(const Data& value) {
  constexpr std::string_view kSettings[] = {"on",   "off",  "true", "false",  "yes", "no",
                                            "none", "auto", "low",  "medium", "high"};
  if (!value.is(Kind::string)) return !value.is(Kind::list);
  return std::ranges::any_of(kSettings,
                             [&](std::string_view one) { return equal_in_any_case(one, value.text()); });
}

bool Leftovers::is_said(const Data& value) {
  if (said_.empty()) {
    const auto gather = [this](std::string_view text) {
      said_.append(text).push_back('\0');
      return true;
    };
    for (const Conversation* side : {&example_.chosen, example_.rejected ? &*example_.rejected : nullptr}) {
      if (side == nullptr) continue;
      for (const Message& message : side->messages) all_texts(message.fields, gather);
      all_texts(side->tools, gather);
    }
  }
  // A copy has its texts in order, so going on from the last match takes one pass.
  return all_texts(value, [this](std::string_view text) {
    std::size_t at = jinja::find_text(said_, text, matched_);
    if (at == text.npos) at = jinja::find_text(said_, text);
    if (at != text.npos) matched_ = at;
    return at != text.npos;
  });
}

/// Alpaca's files and many others also have each example, or its prompt, in a trainer's format.
bool Leftovers::is_formatted_copy(const RecordFields::Entry& entry) const {
  if (!entry.value.is(Kind::string) || (entry.spelling.name != "text" && entry.spelling.name != "prompt"))
    return false;
  const std::vector<Message>& messages = example_.chosen.messages;
  const auto question = std::ranges::find(messages, Role::user, &Message::role);
  if (question == messages.end() || is_blank(question->fields["content"])) return false;
  return all_texts(question->fields["content"], [&](std::string_view text) {
    // The format may put headings between the instruction and the input.
    return jinja::find_text(entry.value.text(), text.substr(0, text.find('\n'))) != text.npos;
  });
}

void Leftovers::check_fields(RecordFields& fields) {
  for (const RecordFields::Entry& entry : fields.all()) {
    if (entry.is_taken || entry.is_kept || is_blank(entry.value)) continue;
    in_.notes.add_unread(std::string(entry.name));
    const Meaning meaning = entry.spelling.meaning;
    // Beside a pair, these are the judge's.
    const bool is_remark = (meaning == Meaning::reasoning || meaning == Meaning::unplaced) &&
                           (example_.rejected || (meaning == Meaning::reasoning && is_setting(entry.value)));
    if (entry.spelling.standing == Standing::doubtful || is_remark || in_.options.replica) continue;
    if (is_formatted_copy(entry) || is_said(messages_in_cell(in_.arena, entry.value))) continue;
    in_.losses.settle(Loss::fields,
                      "the field " + quote(entry.name) +
                          " has no place in the conversation, which does not repeat it: " +
                          quote(as_text(in_.arena, entry.value).text(), 60),
                      remedy_for(entry), in_.notes);
  }
}

void Leftovers::check_prompt(std::span<const Message> prompt) {
  for (const Message& message : prompt) {
    if (in_.options.replica || is_said(message.fields["content"])) continue;
    in_.losses.settle(Loss::fields,
                      "the conversation that was chosen lacks a message of the prompt beside it: " +
                          quote(as_text(in_.arena, message.fields["content"]).text(), 60),
                      "Pass the prompt's field over with --rename NAME=", in_.notes);
  }
}

}  // namespace tokenmill::chat
