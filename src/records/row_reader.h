#pragma once
// For inputs that come as values and need no parsing: Parquet pages, Arrow batches and Python objects.

#include <functional>
#include <memory>

#include "records/input.h"

namespace tokenmill {

/// Takes rows, each as one value for every field.
class RowWriter {
 public:
  RowWriter(Chunk& chunk, const ReadOptions& options, std::uint64_t first_row, std::uint64_t rows_to_skip,
            std::uint64_t end_row)
      : chunk_(chunk), options_(options), row_(first_row), rows_to_skip_(rows_to_skip), end_row_(end_row) {}

  /// Text need not be valid UTF-8.
  void add(const Value& value);
  void end_row();
  /// Ends the row, and the chunk, with a fault in place of its values.
  void reject_row(const BadRecord& fault);

  bool full() const noexcept;
  /// Counted from the input's start.
  std::uint64_t rows() const noexcept { return row_; }

  /// For a stream that keeps its values, in place of add(): the rows before `end` are done, and `parser`
  /// gives those from next_wanted() on.
  void leave_to(std::shared_ptr<const RecordParser> parser, std::uint64_t end);
  std::uint64_t next_wanted() const noexcept { return std::max(row_, rows_to_skip_); }
  Chunk& chunk() const noexcept { return chunk_; }

 private:
  Chunk& chunk_;
  const ReadOptions& options_;
  std::uint64_t row_;
  std::uint64_t rows_to_skip_;
  std::uint64_t end_row_;
  std::size_t row_start_ = 0;
  bool too_large_ = false;
};

class RowStream {
 public:
  virtual ~RowStream() = default;
  /// Adds rows, until the writer is full at most. Returns false if there are no more.
  /// Throws BadRecord if the rest of the input cannot be read.
  virtual bool read(RowWriter& rows) = 0;
  /// 0 if unknown.
  virtual std::uint64_t total_rows() const { return 0; }
  /// Says before the first read which rows are wanted. Returns the row at which the stream then starts.
  virtual std::uint64_t limit_to(std::uint64_t /*first*/, std::uint64_t /*end*/) { return 0; }
};

/// Gives the sink a row, or its fault: a value is too large, or not UTF-8. A repaired text is put in its
/// value's `storage`.
void pass_row(std::uint64_t line, std::span<Value> values, std::span<std::string> storage,
              const ReadOptions& options, RecordSink& sink);

/// `open` is called by the first read, and may throw BadRecord. `format` is for Source::format.
std::unique_ptr<RecordReader> read_rows(const Input& input, std::function<std::unique_ptr<RowStream>()> open,
                                        const ReadOptions& options, ReadControl& control,
                                        const Position* resume, std::string format = {});

}  // namespace tokenmill
