// MultiRC has a row for each answer. The hub's records are such rows; the original ones hold a whole passage.

#include <fmt/format.h>

#include "encoders/prompt/task_rules.h"

namespace tokenmill {
namespace {

class MultircRule {
 public:
  explicit MultircRule(const RuleSetting& setting)
      : question_(setting.variables.look_for("question")),
        answer_(setting.variables.look_for("answer")),
        questions_(setting.variables.hidden("passage.questions")),
        question_idx_(setting.variables.hidden("idx.question")),
        answer_idx_(setting.variables.hidden("idx.answer")),
        joined_(setting.variables.derive("question_answer")),
        question_id_(setting.variables.derive("question_id", ColumnLayout::fixed)) {}

  void operator()(Example& example, FunctionRef<void()> add_row) const {
    if (example.has(questions_)) {
      return read_nested(example, questions_, [&](const Json& questions) {
        for (const Json& question : questions.as_array()) add_answers(question, example, add_row);
      });
    }
    if (example.has(answer_idx_)) example.set(Variables::kIdx, example.source(answer_idx_));
    example.set(question_id_,
                example.has(question_idx_) ? example.source(question_idx_) : Value{ValueKind::number, "-1"});
    join(example);
    add_row();
  }

 private:
  void add_answers(const Json& question, Example& example, FunctionRef<void()> add_row) const {
    example.set(question_, {ValueKind::text, question.at("question").as_string()});
    example.show(question_id_, question.at("idx").dump());
    for (const Json& answer : question.at("answers").as_array()) {
      const std::string label = answer["label"].dump();
      const std::string idx = answer["idx"].dump();
      example.set(answer_, {ValueKind::text, answer.at("text").as_string()});
      example.set(Variables::kLabel, {kind_of_json(label), label});
      example.set(Variables::kIdx, {kind_of_json(idx), idx});
      join(example);
      add_row();
    }
  }

  void join(Example& example) const {
    example.show(joined_, fmt::format("{} {}", example.text(question_), example.text(answer_)));
  }

  std::size_t question_;
  std::size_t answer_;
  std::size_t questions_;
  std::size_t question_idx_;
  std::size_t answer_idx_;
  std::size_t joined_;
  std::size_t question_id_;
};

}  // namespace

TaskRule multirc_rule(const RuleSetting& setting) {
  setting.variables.look_for("paragraph", "passage.text");
  return MultircRule(setting);
}

}  // namespace tokenmill
