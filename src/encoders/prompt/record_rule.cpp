// ReCoRD has a row for each entity that could fill a query's placeholder. The hub's records hold one query;
// the original ones hold all of a passage's, and give entities as spans.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/utf8.h"
#include "encoders/prompt/task_rules.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kQuestionChars = 128;

using Strings = std::vector<std::string>;

/// In order and without repeats, as the hub has them. A span counts code points, and includes its end.
Strings entities_at(std::string_view passage, const Json& spans) {
  std::vector<std::size_t> starts;
  for (std::size_t at = 0; at <= passage.size(); ++at) {
    if (at == passage.size() || !utf8::is_continuation(passage[at])) starts.push_back(at);
  }
  std::set<std::string_view> found;
  for (const Json& span : spans.as_array()) {
    const std::uint64_t first = span.at("start").as_count();
    const std::uint64_t last = span.at("end").as_count();
    if (first > last || last + 1 >= starts.size())
      throw BadRecord("bad_span", fmt::format("the entity at {} to {} is not in the passage", first, last));
    found.insert(passage.substr(starts[first], starts[last + 1] - starts[first]));
  }
  return {found.begin(), found.end()};
}

Strings answers_to(const Json& query) {
  if (query["answers"].is_null()) return {};
  std::set<std::string> found;
  for (const Json& answer : query["answers"].as_array()) found.insert(answer.at("text").as_string());
  return {found.begin(), found.end()};
}

Strings strings_in(const Example& example, std::size_t variable) {
  Strings strings;
  read_nested(example, variable, [&](const Json& list) {
    for (const Json& item : list.as_array()) strings.push_back(item.as_string());
  });
  return strings;
}

class RecordRule {
 public:
  explicit RecordRule(const RuleSetting& setting)
      : has_slots_(setting.has_slots),
        first_only_(setting.options.first_entity),
        truncates_question_(has_slots_ && setting.options.max_chars != 0),
        passage_(setting.variables.require("passage")),
        query_(setting.variables.look_for("query")),
        entities_(setting.variables.hidden("entities")),
        given_answers_(setting.variables.hidden("answers")),
        query_idx_(setting.variables.hidden("idx.query")),
        passage_idx_(setting.variables.hidden("idx.passage", "idx")),
        queries_(setting.variables.hidden("qas")),
        question_(setting.variables.derive("question")),
        entity_(setting.variables.derive("entity")),
        answers_(setting.variables.derive("answers", ColumnLayout::json)),
        question_id_(setting.variables.derive("question_id", ColumnLayout::fixed)),
        index_(setting.variables.derive("index", ColumnLayout::json)) {}

  void operator()(Example& example, FunctionRef<void()> add_row) const {
    if (example.source(passage_).kind == ValueKind::object) {
      return read_nested(example, passage_, [&](const Json& passage) { unfold(passage, example, add_row); });
    }
    show_passage(example);
    add_query(example, example.integer(query_idx_), strings_in(example, entities_),
              example.has(given_answers_) ? strings_in(example, given_answers_) : Strings(), add_row);
  }

 private:
  void unfold(const Json& passage, Example& example, FunctionRef<void()> add_row) const {
    const std::string& text = passage.at("text").as_string();
    const Strings entities = entities_at(text, passage.at("entities"));
    example.set(passage_, {ValueKind::text, text});
    show_passage(example);
    read_nested(example, queries_, [&](const Json& queries) {
      for (const Json& query : queries.as_array()) {
        example.set(query_, {ValueKind::text, query.at("query").as_string()});
        add_query(example, query.at("idx").as_integer(), entities, answers_to(query), add_row);
      }
    });
  }

  void show_passage(Example& example) const {
    std::string passage(example.text(passage_));
    replace_all(passage, "@highlight\n", "- ");
    example.show(passage_, finished(std::move(passage)));
  }

  void add_query(Example& example, std::int64_t id, Strings entities, Strings answers,
                 FunctionRef<void()> add_row) const {
    if (first_only_ && !entities.empty()) entities.resize(1);
    example.show(question_id_, std::to_string(id));
    example.set(Variables::kIdx, example.source(question_id_));
    example.show(index_, fmt::format(R"({{"passage":{},"query":{}}})", example.integer(passage_idx_), id));
    example.show(answers_, Json(Json::Array(answers.begin(), answers.end())).dump());
    for (std::string& answer : answers) example.clean(answer);
    for (std::string& entity : entities) {
      example.clean(entity);
      std::string question(example.text(query_));
      replace_all(question, "@placeholder", entity);
      if (truncates_question_) question.resize(example.cut(question, kQuestionChars).size());
      example.show(question_, finished(std::move(question)));
      example.set(Variables::kLabel,
                  {ValueKind::boolean, std::ranges::count(answers, entity) != 0 ? "true" : "false"});
      example.show(entity_, std::move(entity));
      add_row();
    }
  }

  std::string finished(std::string text) const {
    if (has_slots_) return text;
    for (const char* token : {"[T]", "[K]", "[P]"}) replace_all(text, token, "");
    return text;
  }

  bool has_slots_;
  bool first_only_;
  bool truncates_question_;
  // Variables.
  std::size_t passage_;
  std::size_t query_;
  std::size_t entities_;
  std::size_t given_answers_;
  std::size_t query_idx_;
  std::size_t passage_idx_;
  std::size_t queries_;
  std::size_t question_;
  std::size_t entity_;
  std::size_t answers_;
  std::size_t question_id_;
  std::size_t index_;
};

}  // namespace

TaskRule record_rule(const RuleSetting& setting) { return RecordRule(setting); }

}  // namespace tokenmill
