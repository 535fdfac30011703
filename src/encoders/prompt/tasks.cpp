#include "encoders/prompt/tasks.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "base/printable.h"

namespace tokenmill {
namespace {

constexpr std::string_view kEntailment = "entailment,not_entailment";
constexpr std::string_view kInference = "entailment,neutral,contradiction";
constexpr std::string_view kTruth = "False,True";

// The classes are in the order of the hub's datasets.
constexpr auto kTasks = std::to_array<Task>({
    {"glue/cola", "sentence", "", "unacceptable,acceptable", "", 200},
    {"glue/sst2", "sentence", "", "negative,positive", "", 200},
    {"glue/mrpc", "sentence1", "sentence2", "not_equivalent,equivalent", "Quality", 200},
    {"glue/qqp", "question1", "question2", "not_duplicate,duplicate", "is_duplicate", 200},
    {"glue/stsb", "sentence1", "sentence2", "", "score", 200},
    {"glue/mnli", "premise", "hypothesis", kInference, "gold_label", 200},
    {"glue/qnli", "question", "sentence", kEntailment, "", 200},
    {"glue/rte", "sentence1", "sentence2", kEntailment, "", 200},
    {"glue/wnli", "sentence1", "sentence2", "not_entailment,entailment", "", 200},
    {"glue/ax", "premise", "hypothesis", kInference, "", 200},
    {"superglue/boolq", "question", "passage", kTruth, "answer"},
    {"superglue/cb", "premise", "hypothesis", "entailment,contradiction,neutral"},
    {"superglue/copa", "joined_premise", "choice", "choice1,choice2"},
    {"superglue/multirc", "paragraph", "question_answer", kTruth},
    {"superglue/record", "passage", "question", kTruth, "", 256},
    {"superglue/rte", "premise", "hypothesis", kEntailment},
    {"superglue/wic", "processed_sentence1", "", kTruth},
    {"superglue/wsc", "span2_word_text", "span1_text", kTruth},
    {"superglue/axb", "sentence1", "sentence2", kEntailment},
    {"superglue/axg", "premise", "hypothesis", kEntailment},
    {"ag_news", "text", "", "World,Sports,Business,Sci/Tech", "", 300},
    {"imdb", "text", "", "neg,pos", "", 300},
});

}  // namespace

Task find_task(std::string_view name) {
  if (name.empty()) return {};
  if (const auto* task = std::ranges::find(kTasks, name, &Task::name); task != kTasks.end()) return *task;
  const std::string ending = "/" + std::string(name.substr(name.find('/') + 1));
  std::string all;
  std::string alike;
  for (const Task& task : kTasks) {
    all.append(all.empty() ? "" : ", ").append(task.name);
    if (task.name.ends_with(ending)) alike.append(alike.empty() ? "" : " or ").append(task.name);
  }
  throw std::invalid_argument("unknown task " + quote(name) +
                              (alike.empty() ? "; the tasks are " + all : "; did you mean " + alike + "?"));
}

}  // namespace tokenmill
