#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tokenmill/chat.h"
#include "tokenmill/dataset.h"
#include "tokenmill/media.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// For the kind "protein", which docs/proteins.md describes.
struct ProteinOptions {
  /// Gives each residue one id, or fails.
  bool strict = false;
  /// Adds the column "is_upper".
  bool keep_case = false;
  /// Any of "stop" (a final *), "gaps" (-) and "insertions" (lower case).
  std::vector<std::string> remove;

  bool operator==(const ProteinOptions&) const = default;
};

enum class BadRecords : std::uint8_t {
  fail,  ///< The first one, in input order, throws DataError.
  skip,  ///< Each is counted, and listed in the dataset's dropped.jsonl.
};

struct Progress {
  /// Of the inputs as they are stored. The total is 0 if an input's size is unknown.
  std::uint64_t bytes = 0;
  std::uint64_t total_bytes = 0;
  /// How many of those bytes an earlier run had done.
  std::uint64_t resumed_bytes = 0;
  std::uint64_t records = 0;
  std::uint64_t tokens = 0;
};

/// For the kind "prompt", which docs/prompts.md describes.
struct PromptOptions {
  /// The template. Empty means the task's columns, or else the text field.
  std::string format;
  /// The template of a pair's second text.
  std::string second;
  std::string task;
  /// Empty means "label", where a record has it.
  std::string label_field;
  std::vector<std::string> label_names;
  /// The code points that each field keeps; 0 for all. The default is the task's.
  std::optional<std::uint64_t> max_chars;
  /// In which the task tokens get their ids: "PTKY" or "KTPY".
  std::string token_order = "PTKY";
  /// Whether a template with slots turns a byte-level tokenizer's prefix space on.
  bool prefix_space = true;
  std::optional<std::size_t> task_style;
  std::string wic_question = "Is {word} used in one sense here?";
  bool first_entity = false;

  bool operator==(const PromptOptions&) const = default;
};

/// One of several builds, each of a share of the same inputs, which `tokenmill merge` joins. See
/// docs/clusters.md.
struct Shard {
  /// From 0.
  std::uint32_t index = 0;
  std::uint32_t count = 1;
};

/// The options of `tokenmill build`, which docs/building.md describes.
struct BuildOptions {
  /// Empty means a folder in the cache.
  std::filesystem::path output;
  std::optional<Shard> shard;
  std::string kind = "text";
  ProteinOptions protein;

  /// Empty means "text", or for proteins "sequence".
  std::string field;
  /// Fields to store as columns, each as NAME or NAME:TYPE.
  std::vector<std::string> keep;
  /// Empty means by each input's name and content.
  std::string input_format;
  std::string separator;
  /// For datasets among the inputs that do not carry their own.
  std::optional<Tokenizer> input_tokenizer;

  bool add_eod = true;
  /// Empty means the tokenizer's EOS.
  std::string eod;
  bool keep_empty = false;
  bool split_special_tokens = false;
  std::optional<std::uint64_t> max_length;
  std::optional<Dtype> dtype;
  ChatOptions chat;
  /// Without one, a chat template beyond tokenmill's own evaluator is refused.
  JinjaFallback jinja_fallback;
  /// Chats with images, audio or video need one of these. The hook wins.
  MediaReader media_reader;
  MediaHook media_hook;

  /// Above 0, the output is a folder with the datasets "train" and "validation", and the result is the first.
  double validation_share = 0;
  std::uint32_t validation_seed = 42;
  PromptOptions prompt;

  BadRecords bad_records = BadRecords::fail;
  std::optional<double> max_bad_share;
  bool replace_invalid = false;
  /// In bytes.
  std::optional<std::uint64_t> max_record_size;

  /// 0 means every core that the process may use.
  unsigned threads = 0;
  /// In bytes, for the whole process.
  std::optional<std::uint64_t> memory;
  /// Build even if the output is up to date.
  bool force = false;
  /// Called on the calling thread several times a second. It may throw to stop the build.
  std::function<void(const Progress&)> progress;
};

struct BuildResult {
  Dataset dataset;
  /// Whether the dataset was there already, made from the same inputs, tokenizer and options.
  bool reused = false;
  /// How many bytes of input an earlier, broken run had done.
  std::uint64_t resumed_bytes = 0;
};

/// Encodes the records of files, folders, globs, datasets and "-" (standard input), and publishes the dataset
/// in one step. Its files have the same bytes for any count of threads or restarts.
/// Throws DataError for bad input, DatasetError if the output exists and is no dataset, and
/// std::invalid_argument for bad options. An earlier dataset at the output is then unharmed.
BuildResult build(const std::vector<std::string>& inputs, const Tokenizer& tokenizer,
                  const BuildOptions& options = {});

}  // namespace tokenmill
