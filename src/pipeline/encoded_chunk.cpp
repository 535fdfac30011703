#include "pipeline/encoded_chunk.h"

#include "store/dataset_writer.h"
#include "tokenizer/refusal.h"
#include "tokenmill/error.h"

namespace tokenmill {

void EncodedChunk::clear() {
  for (ColumnBatch& column : rows) column.rewind({});
  origins.clear();
  dropped.clear();
  file_log.clear();
  record_counts = {};
  next.reset();
  source.reset();
  damage.reset();
  late_writes.clear();
  is_void = false;
}

std::size_t EncodedChunk::memory() const {
  constexpr std::size_t kSmallParts = 2048;
  std::size_t bytes =
      kSmallParts + origins.capacity() * sizeof(std::uint64_t) + dropped.capacity() + file_log.capacity();
  for (const ColumnBatch& column : rows) bytes += column.memory();
  return bytes;
}

ChunkEncoder::ChunkEncoder(const Encoder& encoder, bool skip_bad, unsigned threads,
                           std::function<void()> check_stop, Spill spill)
    : encoder_(encoder),
      skip_bad_(skip_bad),
      threads_(threads),
      check_stop_(std::move(check_stop)),
      spill_(std::move(spill)) {}

void ChunkEncoder::encode(Chunk& chunk, const Input& input, std::uint64_t number, EncodedChunk& result) {
  input_ = &input;
  number_ = number;
  result_ = &result;
  if (result.rows.empty()) {
    for (const Column& column : encoder_.schema().columns) result.rows.emplace_back(column);
  }
  held_.clear();
  marks_.assign(result.rows.size(), {});
  if (chunk.parser) chunk.parser->parse(chunk, *this);
  encode_held();
  if (chunk.fault) {
    refuse(chunk.fault->line, chunk.fault->fault);
    result.record_counts.count(kUnreadBytes, chunk.fault->unread_bytes);
    result.record_counts.count(kFilesCutOff, chunk.fault->fault.lacks_end ? 1 : 0);
  }
  result.record_counts.tokens = result.rows[0].numbers();
  result.progress = chunk.progress;
  result.next = std::move(chunk.next);
  result.source = std::move(chunk.source);
  if (ids_.capacity() * sizeof(TokenId) > kHugePageBytes) ids_ = {};
}

void ChunkEncoder::accept(const Record& record) {
  const bool is_held = plain_text_ && held_.take(record);
  if (!is_held || held_.full()) encode_held();
  if (!is_held) encode_record(record, nullptr);
}

void ChunkEncoder::reject(std::uint64_t line, const BadRecord& fault) {
  encode_held();
  refuse(line, fault);
}

void ChunkEncoder::encode_held() {
  if (!plain_text_) return;
  held_.release(*plain_text_, [this](const Record& record, const ReadyIds* ready) {
    try {
      encode_record(record, ready);
    } catch (const BadRecord& fault) {
      refuse(record.line, fault);
    }
  });
}

void ChunkEncoder::encode_record(const Record& record, const ReadyIds* ready) {
  RowBatch& rows = result_->rows;
  std::string_view outcome;
  try {
    outcome = encoder_.encode(record, {rows, result_->record_counts, result_->file_log, ids_, threads_,
                                       check_stop_, spill_, ready});
  } catch (const std::length_error& error) {
    throw BadRecord("too_large", error.what(), "Pass ‹--max-length› to cut it");
  } catch (const SlowPattern& error) {
    throw BadRecord("slow_pattern", error.cause(), "Use a regex that backtracks less");
  }
  if (outcome != Encoder::kKept) return drop(record.line, outcome, "");
  ++result_->record_counts.kept;
  while (result_->origins.size() < rows[0].rows())
    result_->origins.push_back(number_ << kOriginLineBits | record.line);
  for (std::size_t i = 0; i < rows.size(); ++i) marks_[i] = rows[i].mark();
}

void ChunkEncoder::refuse(std::uint64_t line, const BadRecord& fault) {
  if (!skip_bad_) {
    const std::string remedy = fault.remedy().empty() ? "Mend it" : std::string(fault.remedy());
    throw DataError(input_->name, line, fault.what(),
                    remedy + ", or pass ‹--bad-records skip› to count it and go on.");
  }
  ++result_->record_counts.bad;
  drop(line, fault.reason(), fault.what());
}

void ChunkEncoder::drop(std::uint64_t line, std::string_view reason, std::string_view cause) {
  for (std::size_t i = 0; i < marks_.size(); ++i) result_->rows[i].rewind(marks_[i]);
  RecordCounts::Dropped& dropped = result_->record_counts.dropped[std::string(reason)];
  if (dropped.count++ == 0)
    dropped.first = line == 0 ? input_->name : input_->name + ":" + std::to_string(line);
  append_dropped_line(input_->name, line, reason, cause, result_->dropped);
}

}  // namespace tokenmill
