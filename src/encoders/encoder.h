#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/json.h"
#include "encoders/row_options.h"
#include "jinja/clock.h"
#include "records/record.h"
#include "store/manifest.h"
#include "store/record_counts.h"
#include "store/roles.h"
#include "store/row_batch.h"
#include "tokenizer/engine.h"

namespace tokenmill {

/// How an encoder tokenizes the text of its first field, if it takes that as it is.
struct PlainText {
  const TokenizerEngine* engine;
  EncodeOptions options;
};

/// What that gives for one record.
struct ReadyIds {
  std::span<const TokenId> ids;
  std::size_t special_tokens;
};

/// Where an encoder puts what it makes of one record.
struct EncoderOutput {
  /// In the order of the encoder's columns.
  std::span<ColumnBatch> columns;
  /// For the text's size and for counts. The pipeline accounts for records and tokens.
  RecordCounts& record_counts;
  /// For log_file(), with each file that a record names.
  std::string& file_log;
  /// Scratch space that belongs to the thread.
  Buffer<TokenId>& ids;
  /// What one huge record may use. `check_stop` throws if the build is being stopped.
  unsigned threads;
  const std::function<void()>& check_stop;
  /// For a record whose rows may be far larger than it is.
  const Spill& spill;
  /// Set if the pipeline has tokenized the schema's plain text already.
  const ReadyIds* ready = nullptr;
};

/// What an encoder reads and writes.
struct Schema {
  std::vector<Field> fields;
  /// The first holds ids.
  std::vector<Column> columns;
  AddedIds added;
  /// What the rows depend on beyond the options' own values, such as a template's content or a default that
  /// the tokenizer gives. A dataset is reused only if this is equal too.
  Json options;
  /// What the dataset carries, if the encoder has changed the tokenizer that it was given.
  std::optional<Tokenizer> tokenizer{};
  /// The position of an int64 column that may hold kRowNumber.
  std::optional<std::size_t> numbered_column{};
  /// Lets the pipeline tokenize many short records in one go.
  std::optional<PlainText> plain_text{};
  /// Whether records may name files that change their rows.
  bool reads_media = false;
  /// Set if rows may tell the date. The pipeline may set the clock before it encodes.
  std::shared_ptr<jinja::Clock> clock{};
  /// Of the first columns. Any others have no role.
  std::vector<ColumnRole> roles{ColumnRole::ids};
  DatasetTraits traits{};
};

/// For rows that stay whole, and store several numbers for each id beside a rendered copy of their record.
inline constexpr DatasetTraits kRenderedExamples{.row_type = RowType::example, .memory_cost = 40};

/// Turns records into rows. It is immutable, and many threads use it at once.
class Encoder {
 public:
  static constexpr std::string_view kKept{};

  virtual ~Encoder() = default;

  virtual const Schema& schema() const = 0;

  /// Adds the same count of rows to each column and returns kKept, or else returns why the record is not
  /// wanted. Throws BadRecord for a faulty one. The rows of a record that is not kept are taken back.
  /// The record may have more values than the schema has fields.
  virtual std::string_view encode(const Record& record, const EncoderOutput& output) const = 0;
};

/// The encoder for `options.kind`, with the columns of `options.keep`. Throws std::invalid_argument.
std::unique_ptr<Encoder> make_encoder(const Tokenizer& tokenizer, const BuildOptions& options);

}  // namespace tokenmill
