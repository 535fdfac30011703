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
#include "tokenmill/prompt.h"
#include "tokenmill/protein.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

enum class BadRecords : std::uint8_t {
  fail,  ///< The first one, in input order, throws DataError.
  skip,  ///< Each is counted, and listed in the dataset's dropped.jsonl.
};

/// How the records for validation are chosen.
enum class ValidationDraw : std::uint8_t {
  hash,      ///< By a hash of each one's content, so that it keeps its side, and its copies are there too.
  ms_swift,  ///< By position, as ms-swift does: the exact count, but other records whenever the count
             ///< changes.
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

  /// `--as`: "text", "chat", "prompt" or "protein". The options of the other kinds must keep their defaults.
  std::string kind = "text";
  ChatOptions chat;
  PromptOptions prompt;
  ProteinOptions protein;

  /// Empty means "text", or for proteins "sequence".
  std::string field;
  /// Fields to store as columns, each as NAME or NAME:TYPE.
  std::vector<std::string> keep;
  /// Empty means by each input's name and content.
  std::string input_format;
  /// What stands between a text's documents, or a table's cells. Empty means the format's own.
  std::string separator;
  /// For datasets among the inputs that do not carry their own.
  std::optional<Tokenizer> input_tokenizer;

  bool add_eod = true;
  /// Empty means the tokenizer's EOS.
  std::string eod;
  bool keep_empty = false;
  /// Without a value: as the tokenizer's configuration says, and in a chat the tokens that frame its turns.
  std::optional<bool> split_special_tokens;
  /// In ids for each row, the added ones included.
  std::optional<std::uint64_t> max_length;
  /// Of the ids. The default is uint16 where Megatron uses it, and otherwise int32.
  std::optional<Dtype> dtype;

  /// Above 0, the output is a folder with the datasets "train" and "validation", and the result is the first.
  double validation_share = 0;
  std::uint32_t validation_seed = 42;

  BadRecords bad_records = BadRecords::fail;
  /// The build fails if it skips more of the records. The default is 0.1, or 0.5 for up to ten of them.
  std::optional<double> max_bad_share;
  /// Puts U+FFFD in place of invalid UTF-8, which otherwise makes a record bad.
  bool replace_invalid = false;
  /// In bytes. The default is 2 GiB, or what the memory allows if that is less.
  std::optional<std::uint64_t> max_record_size;

  /// 0 means every core that the process may use.
  unsigned threads = 0;
  /// In bytes, for the whole process.
  std::optional<std::uint64_t> memory;
  /// Build even if the output is up to date.
  bool force = false;

  /// Without one, a chat template beyond tokenmill's own evaluator is refused.
  JinjaFallback jinja_fallback;
  /// Without one, the only named templates are the built-in ones and files.
  TemplateConverter template_converter;
  /// Chats with images, audio or video need one of these. The hook wins; name it in ChatOptions::media_hook.
  MediaReader media_reader;
  MediaHook media_hook;
  /// Called on the calling thread several times a second. It may throw to stop the build.
  std::function<void(const Progress&)> progress;

  /// Of text files without a byte order mark, by iconv's name for it. Empty means UTF-8.
  std::string encoding{};
  /// For records that lack `field`, or have null there. The first that has a value counts.
  std::vector<std::string> fallback_fields{};
  /// For CSV and TSV: the header's line, from 1, and whether a space after the separator is dropped. Without
  /// a value, the file's start decides.
  std::optional<std::uint64_t> csv_header_line{};
  std::optional<bool> skip_initial_space{};
  ValidationDraw validation_draw = ValidationDraw::hash;
  /// Adds the inputs that the dataset at the output lacks, as a new part of it.
  bool append = false;
};

}  // namespace tokenmill
