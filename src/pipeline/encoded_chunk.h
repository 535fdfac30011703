#pragma once

#include <exception>
#include <optional>
#include <string>

#include "encoders/encoder.h"
#include "pipeline/short_records.h"
#include "records/input.h"
#include "store/late_writes.h"

namespace tokenmill {

/// What a chunk of records has become, ready to be written.
struct EncodedChunk {
  RowBatch rows;
  Buffer<std::uint64_t> origins;
  /// Lines of dropped.jsonl.
  std::string dropped;
  std::string file_log;
  RecordCounts record_counts;

  /// As in Chunk.
  std::uint64_t progress = 0;
  std::optional<Position> next;
  std::optional<Source> source;
  /// Set if the input ends with damage that may have altered its earlier records.
  std::shared_ptr<const BadRecord> damage;

  /// What is left of writing it, once it has had its turn.
  LateWrites late_writes;
  /// Set if it was read ahead of an end that came early, and so holds nothing.
  bool is_void = false;

  /// Thrown in place of writing the chunk, so that the first error in input order wins.
  std::exception_ptr error;

  /// Keeps the buffers.
  void clear();
  std::size_t memory() const;
};

/// Parses and encodes chunks on one thread.
class ChunkEncoder final : RecordSink {
 public:
  ChunkEncoder(const Encoder& encoder, bool skip_bad, unsigned threads, std::function<void()> check_stop,
               Spill spill = {});

  /// `number` is the input's place among all inputs. Throws DataError for a bad record that is not skipped.
  void encode(Chunk& chunk, const Input& input, std::uint64_t number, EncodedChunk& result);

 private:
  void accept(const Record& record) override;
  void reject(std::uint64_t line, const BadRecord& fault) override;
  void count(std::string_view name, std::uint64_t count) override {
    result_->record_counts.count(name, count);
  }
  void encode_record(const Record& record, const ReadyIds* ready);
  void encode_held();
  void refuse(std::uint64_t line, const BadRecord& fault);
  void drop(std::uint64_t line, std::string_view reason, std::string_view cause);

  const Encoder& encoder_;
  bool skip_bad_;
  unsigned threads_;
  std::function<void()> check_stop_;
  Spill spill_;
  Buffer<TokenId> ids_;
  const std::optional<PlainText>& plain_text_ = encoder_.schema().plain_text;
  ShortRecords held_;
  /// Where each column ended after the last record that was kept.
  std::vector<ColumnBatch::Mark> marks_;
  const Input* input_ = nullptr;
  std::uint64_t number_ = 0;
  EncodedChunk* result_ = nullptr;
};

}  // namespace tokenmill
