#include "encoders/prompt/prompt_settings.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/require.h"
#include "encoders/prompt/task_tokens.h"
#include "tokenizer/engine.h"

namespace tokenmill {
namespace {

void check_fit(const PromptOptions& prompt, const RowOptions& options, const Task& task) {
  const PromptOptions defaults;
  const bool is_wic = task.name == "superglue/wic";
  const bool has_target = !prompt.target.empty();
  require(has_target || !prompt.seq2seq, "‹--seq2seq› needs the answer's template in ‹--target›");
  require(!has_target || (!has_slots(prompt) && find_task_token(prompt.target) == std::string::npos),
          "‹--target› does not go with a template that has slots");
  require(!has_target || (prompt.pair_format.empty() && (!prompt.format.empty() || task.second.empty())),
          "with ‹--target› the prompt is one text; put all its fields into ‹--prompt›");
  require(!has_target || prompt.label_field.empty(),
          "‹--label-field› does not go with ‹--target›, which names its fields itself");
  require(has_target || options.eod.empty(),
          "a prompt gets no end-of-document token; spell it in the template");
  require(options.field == "text" || (prompt.format.empty() && task.name.empty()),
          "‹--field› does not go with ‹--prompt› or ‹--task›, which name the fields themselves");
  require(prompt.pair_format.empty() ||
              (!has_slots(prompt) && find_task_token(prompt.pair_format) == std::string::npos),
          "‹--prompt-pair› is for texts without slots; a template with slots takes all fields itself");
  require(!has_slots(prompt) || !options.split_special_tokens.value_or(false),
          "‹--split-special-tokens› does not go with a template that has slots");
  require(prompt.task_style.value_or(0) <= 1, "the task's style must be 0 or 1");
  require(!prompt.task_style || is_wic || task.name == "superglue/wsc",
          "‹--task-style› needs the task superglue/wic or superglue/wsc");
  require(prompt.wic_question == defaults.wic_question || is_wic,
          "‹--wic-question› needs ‹--task superglue/wic›");
  require(find_task_token(prompt.wic_question) == std::string::npos, "‹--wic-question› cannot hold a slot");
  require(!prompt.first_entity || task.name == "superglue/record",
          "‹--first-entity› needs ‹--task superglue/record›");
  require(prompt.label_names.empty() || !task.is_regression(),
          "the labels of glue/stsb are scores, not classes");
}

/// Such a model would train without an error on rows for a decoder, and learn to copy.
void refuse_answer_in_encoder(const Tokenizer& tokenizer) {
  constexpr std::array kEncoderDecoders{
      "bart",     "bigbird_pegasus", "blenderbot", "encoder-decoder", "led",
      "longt5",   "m2m_100",         "marian",     "mbart",           "mt5",
      "nllb-moe", "pegasus",         "pegasus_x",  "plbart",          "switch_transformers",
      "t5",       "t5gemma",         "umt5"};
  const TokenizerFiles& files = tokenizer.engine().source().files;
  const auto config = files.find("config.json");
  if (config == files.end()) return;
  const std::string type(Json::parse(*config->second)["model_type"].string_or(""));
  require(
      std::ranges::count(kEncoderDecoders, type) == 0,
      "a model of the type " + type +
          " is an encoder-decoder, whose encoder would read the answer\n"
          "  Pass ‹--seq2seq›. For a decoder with this vocabulary, name a folder without that config.json.");
}

/// PromptCARE picks the style by the model's name.
bool is_cased_bert(std::string_view name) {
  if (name.starts_with("google-bert/")) name.remove_prefix(name.find('/') + 1);
  return name == "bert-base-cased" || name == "bert-large-cased";
}

std::string field_format(std::string_view name) { return name.empty() ? "" : "{" + std::string(name) + "}"; }

}  // namespace

bool has_slots(const PromptOptions& options) { return find_task_token(options.format) != std::string::npos; }

PromptOptions with_presets(PromptOptions prompt, const RowOptions& options, const Task& task,
                           const Tokenizer& tokenizer) {
  check_fit(prompt, options, task);
  if (!prompt.target.empty() && !prompt.seq2seq) refuse_answer_in_encoder(tokenizer);
  const bool is_wic = task.name == "superglue/wic";
  if (!prompt.task_style && (is_wic || task.name == "superglue/wsc"))
    prompt.task_style = has_slots(prompt) && is_cased_bert(tokenizer.name()) ? 1 : 0;
  if (prompt.format.empty()) {
    prompt.format = field_format(task.name.empty() ? options.field : task.first);
    if (prompt.pair_format.empty() && prompt.target.empty())
      prompt.pair_format =
          field_format(is_wic && prompt.task_style == 1 ? "processed_sentence2" : task.second);
  }
  // Rows with slots have no other limit on their length.
  if (!prompt.max_chars) prompt.max_chars = has_slots(prompt) ? task.max_chars : 0;
  if (!prompt.label_names.empty()) return prompt;
  for (std::string_view rest = task.classes; !rest.empty();) {
    const std::string& name = prompt.label_names.emplace_back(rest.substr(0, rest.find(',')));
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
  }
  return prompt;
}

}  // namespace tokenmill
