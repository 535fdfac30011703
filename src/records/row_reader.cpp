#include "records/row_reader.h"

#include <algorithm>

#include "base/utf8.h"
#include "records/fingerprint.h"
#include "records/shards.h"

namespace tokenmill {
namespace {

class ValueParser final : public RecordParser {
 public:
  explicit ValueParser(const ReadOptions& options) : options_(options) {}

  void parse(Chunk& chunk, RecordSink& sink) const override {
    std::vector<Value> values(options_.fields.size());
    std::vector<std::string> repaired(values.size());
    for (const Chunk::Span* row = chunk.spans.begin(); row != chunk.spans.end(); row += values.size()) {
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = {row[i].kind, chunk.bytes.view().substr(row[i].begin, row[i].size)};
      pass_row(row->line, values, repaired, options_, sink);
    }
  }

 private:
  const ReadOptions& options_;
};

class RowReader final : public RecordReader {
 public:
  RowReader(const Input& input, std::function<std::unique_ptr<RowStream>()> open, const ReadOptions& options,
            ReadControl& control, const Position* resume, std::string format)
      : input_(input),
        format_(std::move(format)),
        open_(std::move(open)),
        options_(options),
        fingerprint_(input, control, resume),
        parser_(std::make_shared<ValueParser>(options)),
        rows_to_skip_(resume != nullptr ? resume->offset : 0) {}

  void read(Chunk& chunk) override {
    chunk.parser = parser_;
    chunk.bytes.clear();
    if (advance(chunk)) {
      chunk.next = fingerprint_.position(std::max(rows_, rows_to_skip_));
      const auto total = static_cast<double>(std::max(stream_->total_rows(), rows_ + 1));
      chunk.progress =
          static_cast<std::uint64_t>(static_cast<double>(input_.bytes) * static_cast<double>(rows_) / total);
    } else {
      chunk.source = fingerprint_.finish();
      chunk.source->format = format_;
      chunk.progress = input_.bytes;
    }
  }

 private:
  /// Returns whether there are more rows. A large file is only opened by the first call, since a worker may
  /// open it long before its turn. The second starts its hash.
  bool advance(Chunk& chunk) {
    if (!stream_) return open(chunk) && (!fingerprint_.is_hashed() || read_some(chunk));
    chunk.errand = fingerprint_.take_errand();
    return chunk.errand || read_some(chunk);
  }

  bool open(Chunk& chunk) {
    const std::optional<Slice>& slice = input_.slice;
    try {
      stream_ = open_();
    } catch (const BadRecord& fault) {
      if (!slice || slice->begin == 0) {
        chunk.fault = {0, fault, input_.bytes};
        // A table's directory is at its end.
        chunk.fault->fault.lacks_end = true;
      }
      return false;
    }
    if (slice && !find_rows_of(*slice)) return false;
    // Damage ends a file. Only a shard that reads all rows before its own gives the same as one whole build,
    // and that is worth it on a disk.
    rows_ = stream_->limit_to(std::max(rows_to_skip_, input_.is_remote() ? first_row_ : 0), end_row_);
    return true;
  }

  /// False if it has none.
  bool find_rows_of(const Slice& slice) {
    const std::uint64_t total = input_.rows.value_or(stream_->total_rows());
    // Rows that cannot be counted beforehand all go to the first slice.
    if (total == 0) return slice.begin == 0;
    first_row_ = in_proportion(total, slice.begin, input_.extent());
    if (slice.end != input_.extent()) end_row_ = in_proportion(total, slice.end, input_.extent());
    return first_row_ != end_row_;
  }

  /// Returns whether there are more rows.
  bool read_some(Chunk& chunk) {
    RowWriter writer(chunk, options_, rows_, std::max(rows_to_skip_, first_row_), end_row_);
    bool more = false;
    try {
      more = stream_->read(writer);
    } catch (const BadRecord& fault) {
      const std::uint64_t total = stream_->total_rows();
      const std::uint64_t row = std::max({writer.rows(), rows_to_skip_, input_.is_remote() ? first_row_ : 0});
      const std::uint64_t read = total != 0 ? in_proportion(input_.bytes, std::min(row, total), total) : 0;
      // The later shards of a remote file do read their rows.
      const std::uint64_t end = input_.slice && input_.is_remote() ? input_.slice->end : input_.bytes;
      if (row >= first_row_) chunk.fault = {row == 0 ? 0 : row + 1, fault, end - std::min(read, end)};
    }
    rows_ = writer.rows();
    return more && rows_ < end_row_;
  }

  const Input& input_;
  std::string format_;
  std::function<std::unique_ptr<RowStream>()> open_;
  const ReadOptions& options_;
  WholeFingerprint fingerprint_;
  std::shared_ptr<const RecordParser> parser_;
  std::unique_ptr<RowStream> stream_;
  std::uint64_t rows_ = 0;
  std::uint64_t rows_to_skip_;
  /// The rows of the slice.
  std::uint64_t first_row_ = 0;
  std::uint64_t end_row_ = UINT64_MAX;
};

}  // namespace

void RowWriter::add(const Value& value) {
  too_large_ |= value.text.size() > options_.max_record_bytes;
  if (too_large_ || row_ < rows_to_skip_) return;
  chunk_.spans.push_back({chunk_.bytes.size(), value.text.size(), row_ + 1, value.kind});
  chunk_.bytes.append(value.text);
}

void RowWriter::end_row() {
  if (too_large_) return reject_row(too_large(options_.max_record_bytes));
  row_start_ = chunk_.spans.size();
  ++row_;
}

void RowWriter::reject_row(const BadRecord& fault) {
  chunk_.spans.resize(row_start_);
  too_large_ = false;
  if (++row_ > rows_to_skip_) chunk_.fault = {row_, fault};
}

void RowWriter::leave_to(std::shared_ptr<const RecordParser> parser, std::uint64_t end) {
  chunk_.parser = std::move(parser);
  row_ = end;
}

bool RowWriter::full() const noexcept {
  return chunk_.fault || row_ >= end_row_ ||
         chunk_.bytes.size() + chunk_.spans.span().size_bytes() >= options_.chunk_bytes;
}

void pass_row(std::uint64_t line, std::span<Value> values, std::span<std::string> storage,
              const ReadOptions& options, RecordSink& sink) try {
  for (const Value& value : values) {
    if (value.text.size() > options.max_record_bytes) throw too_large(options.max_record_bytes);
  }
  bool was_repaired = false;
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::string_view& text = values[i].text;
    if (utf8::is_valid(text)) continue;
    if (!options.replace_invalid) throw invalid_text(text.substr(utf8::valid_prefix(text)));
    text = storage[i] = repair_text(text);
    was_repaired = true;
  }
  if (was_repaired) sink.count("repaired", 1);
  sink.accept({line, values});
} catch (const BadRecord& fault) {
  sink.reject(line, fault);
}

std::unique_ptr<RecordReader> read_rows(const Input& input, std::function<std::unique_ptr<RowStream>()> open,
                                        const ReadOptions& options, ReadControl& control,
                                        const Position* resume, std::string format) {
  return std::make_unique<RowReader>(input, std::move(open), options, control, resume, std::move(format));
}

}  // namespace tokenmill
