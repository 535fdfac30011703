#include "cli/prompt_flags.h"

#include "base/text.h"

namespace tokenmill::cli {
namespace {

std::vector<std::string> split_names(std::string_view text) {
  std::vector<std::string> names = split_at(text, ',');
  for (std::string& name : names) name = std::string(trim(name));
  return names;
}

}  // namespace

void add_prompt_flags(std::vector<Flag>& flags, PromptOptions& options) {
  PromptOptions& o = options;
  using Text = const std::string&;
  flags.insert(
      flags.end(),
      {
          {"--prompt", "FORMAT", "prompt: a template such as '{sentence} [K] [T] [P]'", store(o.format)},
          {"--prompt-pair", "FORMAT", "prompt: the second text of a pair without slots",
           store(o.pair_format)},
          {"--task", "NAME", "prompt: preset columns and labels, as in glue/sst2 or superglue/record",
           store(o.task)},
          {"--label-field", "NAME", "prompt: the field that holds the label [default: label]",
           store(o.label_field)},
          {"--label-names", "A,B", "prompt: the classes, for labels that are names",
           [&o](Text v) { o.label_names = split_names(v); }},
          {"--max-chars", "N", "prompt: cut each field to N characters; 0 for none [default: the task's]",
           [&o](Text v) { o.max_chars = parse_count(v); }},
          {"--task-token-order", "PTKY|KTPY", "prompt: the order of the task tokens' ids [default: PTKY]",
           store(o.task_token_order)},
          {"--no-prefix-space", "", "prompt: leave a byte-level tokenizer's prefix space as it is",
           turn(o.prefix_space, false)},
          {"--task-style", "0|1", "prompt: the style of WiC's and WSC's derived fields",
           [&o](Text v) { o.task_style = parse_choice(v, {"0", "1"}); }},
          {"--wic-question", "FORMAT", "prompt: the question that WiC's style 0 asks about {word}",
           store(o.wic_question)},
          {"--first-entity", "", "prompt: a row for only the first entity of a ReCoRD query",
           turn(o.first_entity, true)},
      });
}

}  // namespace tokenmill::cli
