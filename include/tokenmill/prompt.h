#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tokenmill {

/// The options of `tokenmill build --as prompt`, which docs/prompts.md describes.
struct PromptOptions {
  /// The template, `--prompt`. Empty means the task's columns, or else the text field.
  std::string format;
  /// The template of a pair's second text, `--prompt-pair`.
  std::string pair_format;
  /// Preset columns and labels, such as "glue/sst2".
  std::string task;
  /// Empty means "label", where a record has it.
  std::string label_field;
  /// The classes, for labels that are names.
  std::vector<std::string> label_names;
  /// The code points that each field keeps; 0 for all. The default is the task's.
  std::optional<std::uint64_t> max_chars;
  /// In which the task tokens get their ids: "PTKY" or "KTPY".
  std::string task_token_order = "PTKY";
  /// Whether a template with slots turns a byte-level tokenizer's prefix space on.
  bool prefix_space = true;
  /// Of WiC's and WSC's derived fields: 0 or 1.
  std::optional<std::size_t> task_style;
  std::string wic_question = "Is {word} used in one sense here?";
  /// Makes a row for only the first entity of a ReCoRD query.
  bool first_entity = false;
  /// The template of the answer, which is appended to the prompt and is alone trained.
  std::string target;
  /// Stores that answer as the labels of an encoder-decoder instead.
  bool seq2seq = false;

  bool operator==(const PromptOptions&) const = default;
};

}  // namespace tokenmill
