#include "encoders/chat/layouts/question.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"
#include "encoders/chat/layouts/values.h"
#include "jinja/strings.h"

namespace tokenmill::chat {

void Question::add_line(const Data& line) {
  const bool has_both = text_.size != 0 && line.size != 0;
  text_ = jinja::concatenate(arena_, text_.is_given() ? text_ : jinja::string(""),
                             jinja::string(has_both ? "\n" : ""));
  text_ = jinja::concatenate(arena_, text_, line);
}

void Question::add_field(RecordFields::Entry& entry) {
  add_line(need_text(arena_, "the field " + quote(entry.name), RecordFields::take(&entry)));
}

void Question::add_context(MessageReader& reader, std::vector<Message>& earlier) {
  for (RecordFields::Entry& entry : fields_.all()) {
    if (entry.spelling.meaning != Meaning::context || is_blank(entry.value)) continue;
    const Data context = texts_in_cell(arena_, messages_in_cell(arena_, RecordFields::take(&entry)));
    if (holds_messages(context)) {
      reader.add_items(context, earlier);
      continue;
    }
    for (const Data& item : one_or_many(context)) {
      const Data line = need_text(arena_, "the field " + quote(entry.name), item);
      const std::string_view core = jinja::strip_spaces(line.text());
      // A short text could stand in the question by chance.
      constexpr std::size_t kLongEnough = 32;
      if (core.size() < kLongEnough || !text_.is_given() || jinja::find_text(text_.text(), core) == core.npos)
        add_line(line);
    }
  }
}

/// One without a label is written as in axolotl.
void Question::add_choice(std::string_view label, const Data& choice) {
  const std::string_view text = need_text(arena_, "a choice", choice).text();
  const std::string line = label.empty() ? fmt::format("- \"{}\"", text) : fmt::format("{}. {}", label, text);
  add_line(jinja::string(arena_.copy(std::string_view(line))));
}

void Question::check_answer_is_no_position(const Data& choices) {
  const RecordFields::Entry* answer = fields_.find(Meaning::response);
  if (answer == nullptr || is_blank(answer->value)) return;
  // A table's cell does not tell a number from its digits.
  const std::string_view text = as_text(arena_, answer->value).text();
  const auto is_answer = [&](const Data& choice) { return choice.is_text(text); };
  if (!answer->value.is_number() &&
      (text.find_first_not_of("0123456789.") != text.npos || std::ranges::any_of(choices.list(), is_answer)))
    return;
  throw BadRecord("wrong_type",
                  quote(answer->name) + R"( is a number beside "choices", so it may be a position)",
                  "Write the answer out");
}

void Question::add_choices() {
  if (!text_.is_given() || !fields_.has(Meaning::choices)) return;
  const Data choices = parsed(arena_, fields_.take(Meaning::choices), "the choices");
  const Data& labels = choices["label"];
  const Data& texts = choices["text"];
  if (labels.is(Kind::list) && texts.is(Kind::list) && labels.size == texts.size) {
    // As in ARC.
    for (std::size_t i = 0; i < texts.size; ++i)
      add_choice(need_text(arena_, "a choice's label", labels.items[i]).text(), texts.items[i]);
  } else if (choices.is(Kind::dict)) {
    for (std::size_t i = 0; i < choices.size; ++i) {
      if (is_set(choices.value(i))) add_choice(choices.key(i).text(), choices.value(i));
    }
  } else {
    check_answer_is_no_position(need(Kind::list, "\"choices\"", choices));
    for (const Data& choice : choices.list()) add_choice("", choice);
  }
}

}  // namespace tokenmill::chat
