#include "encoders/prompt/task_rules.h"

#include <fmt/format.h>

#include "base/text.h"
#include "encoders/prompt/prompt_format.h"
#include "unicode/whitespace.h"

namespace tokenmill {
namespace {

TaskRule copa_rule(const RuleSetting& setting) {
  Variables& names = setting.variables;
  const std::size_t premise = names.require("premise");
  const std::size_t question = names.require("question");
  const std::array choices{names.require("choice1"), names.require("choice2")};
  const std::size_t joined = names.derive("joined_premise");
  const auto join = [=](Example& example) {
    const char* const conjunction = example.text(question) == "cause" ? "because" : "so";
    example.show(joined, fmt::format("{} {}", example.text(premise), conjunction));
  };
  if ((setting.options.format + setting.options.pair_format).find("{choice}") == std::string::npos) {
    return [=](Example& example, FunctionRef<void()> add_row) {
      join(example);
      add_row();
    };
  }
  const std::size_t choice = names.derive("choice");
  const std::size_t choice_id = names.derive("choice_id", ColumnLayout::fixed);
  return [=](Example& example, FunctionRef<void()> add_row) {
    join(example);
    for (std::size_t i = 0; i < choices.size(); ++i) {
      example.show(choice, std::string(example.text(choices[i])));
      example.show(choice_id, std::to_string(i));
      add_row();
    }
  };
}

TaskRule wic_rule(const RuleSetting& setting) {
  Variables& names = setting.variables;
  const bool asks = setting.options.task_style == 0;
  std::vector<std::pair<std::size_t, PromptFormat>> derived;
  const auto derive = [&](std::string_view name, const std::string& format) {
    PromptFormat parsed(format, names);
    derived.emplace_back(names.derive(name), std::move(parsed));
  };
  derive("processed_sentence1",
         asks ? "{sentence1} {sentence2} " + setting.options.wic_question : "{word}: {sentence1}");
  if (!asks) derive("processed_sentence2", "{word}: {sentence2}");
  return [derived](Example& example, FunctionRef<void()> add_row) {
    Buffer<char> text;
    for (const auto& [variable, format] : derived)
      example.show(variable, std::string(format.fill(example, text)));
    add_row();
  };
}

/// Splits as Python's str.split does, and joins with single spaces.
std::string with_starred_word(std::string_view text, std::int64_t starred) {
  std::string out;
  std::int64_t words = 0;
  for (std::size_t at = 0, start = 0; at <= text.size();) {
    const utf8::Char c = at == text.size() ? utf8::Char{' ', 1} : utf8::decode(&text[at]);
    const std::string_view word = text.substr(start, at - start);
    at += c.size;
    if (!unicode::is_python_whitespace(c.value)) continue;
    start = at;
    if (word.empty()) continue;
    const char* const star = words == starred ? "*" : "";
    out.append(words++ == 0 ? "" : " ").append(star).append(word).append(star);
  }
  if (starred >= 0 && starred < words) return out;
  throw BadRecord("bad_span", fmt::format("span2_index is {}, but the text has {}", starred,
                                          count_of(static_cast<std::uint64_t>(words), "word")));
}

TaskRule wsc_rule(const RuleSetting& setting) {
  Variables& names = setting.variables;
  const std::size_t text = names.require("text");
  names.look_for("span1_text", "target.span1_text");
  const std::size_t span = names.look_for("span2_text", "target.span2_text");
  const std::size_t index = names.hidden("span2_index", "target.span2_index");
  const std::size_t derived = names.derive("span2_word_text");
  return [=, stars = setting.options.task_style == 1](Example& example, FunctionRef<void()> add_row) {
    example.show(derived, stars ? with_starred_word(example.text(text), example.integer(index))
                                : fmt::format("{}: {}", example.text(span), example.text(text)));
    add_row();
  };
}

}  // namespace

TaskRule make_task_rule(const Task& task, const RuleSetting& setting) {
  if (task.name == "superglue/copa") return copa_rule(setting);
  if (task.name == "superglue/multirc") return multirc_rule(setting);
  if (task.name == "superglue/record") return record_rule(setting);
  if (task.name == "superglue/wic") return wic_rule(setting);
  if (task.name == "superglue/wsc") return wsc_rule(setting);
  return [](Example& /*example*/, FunctionRef<void()> add_row) { add_row(); };
}

void read_nested(const Example& example, std::size_t variable, FunctionRef<void(const Json&)> read) try {
  if (!example.has(variable)) example.refuse(variable, "a list or an object");
  read(Json::parse(example.source(variable).text));
} catch (const JsonError& error) {
  throw BadRecord("wrong_type", std::string("the record does not have the task's layout: ") + error.what(),
                  "Check ‹--task›");
}

}  // namespace tokenmill
