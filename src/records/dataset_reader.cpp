#include "records/dataset_reader.h"

#include <algorithm>

#include "records/fingerprint.h"
#include "store/dataset_reader.h"
#include "store/metadata.h"
#include "store/read_plan.h"
#include "store/row_text.h"
#include "store/verify.h"
#include "store/view.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

Dataset open_decodable(const Input& input, const ReadOptions& options) {
  Dataset dataset = input.dataset();
  if (options.input_tokenizer || manifest_of(dataset).tokenizer) return dataset;
  throw DataError(input.name, 0, "the data does not say which tokenizer made it",
                  "Name it with ‹--input-tokenizer›.");
}

/// A view may be a small share of the files, and remote ones would be fetched twice. So they are not read
/// whole where each block has a checksum.
bool checks_own_rows(const Dataset& dataset) {
  return (metadata_of(dataset).is_view() || metadata_of(dataset).is_remote()) && has_block_checksums(dataset);
}

class RowParser final : public RecordParser {
 public:
  RowParser(const Input& input, const ReadOptions& options)
      : decoder_(open_decodable(input, options), options.input_tokenizer) {
    std::vector<std::string> names;
    for (const Column& column : dataset().columns()) names.push_back(column.name);
    for (const Field& field : std::span(options.fields).subspan(1)) {
      columns_.push_back(find_column(names, field.name));
      if (columns_.back() == names.size() && field.required) missing_ = missing_field(field, names);
    }
  }

  const Dataset& dataset() const { return decoder_.dataset(); }

  /// The chunk has one span, which counts rows.
  void parse(Chunk& chunk, RecordSink& sink) const override {
    const Chunk::Span rows = chunk.spans[0];
    const RowsInUse in_use(decoder_.reader(), rows.begin, rows.begin + rows.size);
    Buffer<TokenId> ids;
    std::vector<Value> values(1 + columns_.size());
    std::vector<std::string> storage(columns_.size());
    for (std::uint64_t row = rows.begin; row < rows.begin + rows.size; ++row) {
      chunk.bytes.clear();
      decoder_.append_text(row, ids, chunk.bytes);
      values[0] = {ValueKind::text, chunk.bytes.view()};
      for (std::size_t i = 0; i < columns_.size(); ++i)
        values[i + 1] = value_of(row, columns_[i], storage[i]);
      const std::uint64_t line = row_in_whole(dataset(), row) + 1;
      try {
        if (missing_) throw BadRecord(*missing_);
        sink.accept({line, values});
      } catch (const BadRecord& fault) {
        sink.reject(line, fault);
      }
    }
    DatasetReader(dataset()).release(rows.begin, rows.begin + rows.size);
  }

 private:
  Value value_of(std::uint64_t row, std::size_t column, std::string& storage) const {
    if (column == dataset().columns().size()) return {};
    storage.clear();
    append_cell_json(dataset().columns()[column], dataset().cell(row, column), storage);
    const ValueKind kind = kind_of_json(storage);
    if (kind == ValueKind::text) storage = std::string(Json::parse(storage).as_string());
    return {kind, storage};
  }

  RowDecoder decoder_;
  /// For each field but the first.
  std::vector<std::size_t> columns_;
  std::optional<BadRecord> missing_;
};

class DatasetRecordReader final : public RecordReader {
 public:
  DatasetRecordReader(const Input& input, const ReadOptions& options, ReadControl& control,
                      const Position* resume)
      : options_(options),
        fingerprint_(input, control, resume),
        parser_(std::make_shared<RowParser>(input, options)),
        start_(resume != nullptr ? resume->offset : 0) {
    // Once for all shards, since none is merged without the first.
    if ((!input.slice || input.slice->begin == 0) && !checks_own_rows(parser_->dataset()))
      check_checksums(parser_->dataset(), [&] { control.check_stop(); });
    if (!input.slice) return;
    begin_ = input.slice->begin;
    if (input.slice->end != input.bytes) end_ = input.slice->end;
  }

  void read(Chunk& chunk) override {
    constexpr std::size_t kRowCost = 16;
    const Dataset& dataset = parser_->dataset();
    const auto has_more = [&] { return row_ < dataset.size() && progress_ < end_; };
    // From the index alone, or a shard would check the blocks of every row before its own.
    const std::size_t id_bytes = size_of(dataset.columns()[0].dtype);
    const auto row_bytes = [&] { return DatasetReader(dataset).size(row_) * id_bytes; };
    for (; has_more() && (row_ < start_ || progress_ < begin_); ++row_) progress_ += row_bytes();
    const std::uint64_t first = row_;
    for (std::size_t cost = 0; has_more() && cost < options_.chunk_bytes / 2; ++row_) {
      const std::size_t bytes = row_bytes();
      cost += bytes + kRowCost;
      progress_ += bytes;
    }
    chunk.parser = parser_;
    chunk.spans.push_back({first, row_ - first, first + 1});
    chunk.progress = progress_;
    if (has_more()) {
      chunk.next = fingerprint_.position(row_);
    } else {
      chunk.source = fingerprint_.finish();
    }
  }

 private:
  const ReadOptions& options_;
  WholeFingerprint fingerprint_;
  std::shared_ptr<const RowParser> parser_;
  std::uint64_t start_;
  /// The rows to read are those whose ids start in this range of bytes.
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = UINT64_MAX;
  std::uint64_t row_ = 0;
  std::uint64_t progress_ = 0;
};

}  // namespace

std::unique_ptr<RecordReader> read_dataset(const Input& input, const ReadOptions& options,
                                           ReadControl& control, const Position* resume) {
  return std::make_unique<DatasetRecordReader>(input, options, control, resume);
}

}  // namespace tokenmill
