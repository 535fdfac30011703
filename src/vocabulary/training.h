#pragma once
// Trains a BPE tokenizer, or extends one:
//
//   records -> words and their counts -> merges -> a model folder
//
// docs/training-tokenizers.md has the rules.

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "records/input.h"
#include "store/record_counts.h"
#include "tokenmill/build_options.h"

namespace tokenmill::vocabulary {

/// The options of a build that training takes too, by their names in the option tables.
inline constexpr auto kSharedOptions = std::to_array<std::string_view>(
    {"field", "input_format", "encoding", "separator", "csv_header_line", "skip_initial_space",
     "input_tokenizer", "bad_records", "max_bad_share", "replace_invalid", "max_record_size", "threads",
     "memory", "rename", "accept_loss"});

struct TrainingOptions {
  /// The result's count of ids, with those of special tokens and of an extended base.
  std::uint64_t vocab_size = 0;
  std::optional<Tokenizer> like{};
  std::optional<Tokenizer> extend{};
  std::vector<std::string> special_tokens{};
  /// Whether tokens are kept within words where the base does not split, as SentencePiece keeps them.
  bool split_at_spaces = true;
  /// Whether the rarest words may be left out if not all fit in memory.
  bool drop_rare_words = false;
};

struct TrainingJob {
  /// Those in a split such as "validation" are held out.
  InputList inputs;
  InputList held_out;
  TrainingOptions options;
  /// Its output, its kind ("text" or "chat"), its kSharedOptions and its progress, which counts words as
  /// tokens.
  BuildOptions reading;
  TableOpener open_table;
  /// Takes over from that progress once all is read, with the count of entries that the vocabulary has.
  /// It is called on the calling thread, and may throw to stop the work.
  std::function<void(std::uint64_t entries)> learning;
};

/// How well the result shortens text that it has not learned from.
struct HeldOutScore {
  /// Whether the text is a sample of the inputs. It is then encoded by a twin of the result, which was
  /// trained in the same way without the sample.
  bool is_sample = false;
  std::uint64_t bytes = 0;
  std::uint64_t tokens = 0;
  std::optional<std::uint64_t> base_tokens{};

  double bytes_per(std::uint64_t count) const {
    return count == 0 ? 0 : static_cast<double>(bytes) / static_cast<double>(count);
  }
};

struct TrainingSummary {
  std::uint64_t vocab_size = 0;
  /// Without those of an extended base.
  std::uint64_t new_tokens = 0;
  std::uint64_t new_merges = 0;
  /// Its tokens are the words.
  RecordCounts records;
  RecordCounts held_out_records;
  /// The files in the inputs' folders that were not taken for data.
  std::vector<std::string> passed_over;
  std::uint64_t distinct_words = 0;
  /// The distinct words that were left out, since they occur less often than `min_word_count`.
  std::uint64_t rare_words = 0;
  std::uint64_t min_word_count = 1;
  /// How often the text has a character that an extended base lacks and cannot be given.
  std::uint64_t unknown_characters = 0;
  bool has_eos = false;
  /// Nothing if no part of the text can be set aside as a sample.
  std::optional<HeldOutScore> held_out;

  Json to_json() const;
};

/// Publishes the folder in one step. Its tokenizer is the same for any count of threads.
/// Throws DataError for bad or too little input, TokenizerError for a base that is no plain BPE, DatasetError
/// for an output that must not be replaced, and std::invalid_argument for bad options.
TrainingSummary train_tokenizer(const TrainingJob& job);

}  // namespace tokenmill::vocabulary
