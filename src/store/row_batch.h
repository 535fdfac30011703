#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/file.h"
#include "base/function_ref.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// Where rows wait when one record gives more of them than should stay in memory.
struct Spill {
  std::filesystem::path folder;
  /// The most that a batch of one column keeps in memory.
  std::size_t bytes = SIZE_MAX;
};

/// Some rows of one column, in their stored form.
class ColumnBatch {
 public:
  explicit ColumnBatch(const Column& column);

  /// Adds to the current row. The ids must fit the column's type.
  void append_ids(std::span<const TokenId> ids);
  /// Adds numbers of the column's type, or text, to the current row.
  void append_bytes(std::string_view bytes) { data_.append(bytes); }
  /// Throws std::length_error if the row has more numbers than an index can count.
  void end_row();

  /// Between two rows: moves the data to a file without a name, if there is more than `spill` allows.
  void spill_if_large(const Spill& spill);
  /// Calls `take` with what has been spilled, a block at a time. data() follows it.
  void read_spilled(FunctionRef<void(std::string_view)> take) const;

  /// Makes one Megatron document of the rows since the last call. In a column where this is never called,
  /// each row is a document.
  void end_document();

  struct Mark {
    std::size_t bytes = 0;
    std::size_t rows = 0;
    std::size_t documents = 0;
    std::size_t rows_in_documents = 0;
  };
  Mark mark() const {
    return {spilled_ + data_.size(), lengths_.size(), document_sizes_.size(), rows_in_documents_};
  }
  /// Forgets everything after the mark.
  void rewind(const Mark& mark);

  std::size_t rows() const { return lengths_.size(); }
  std::size_t numbers() const { return (spilled_ + data_.size()) >> width_shift_; }
  std::string_view data() const { return data_.view(); }
  /// `T` must be the column's type, and nothing may have been spilled.
  template <typename T>
  std::span<T> numbers_as() {
    return {reinterpret_cast<T*>(data_.data()), numbers()};
  }
  std::span<const std::int32_t> lengths() const { return lengths_.span(); }
  std::span<const std::int32_t> document_sizes() const { return document_sizes_.span(); }
  std::size_t memory() const {
    return data_.capacity() + 4 * (lengths_.capacity() + document_sizes_.capacity());
  }

 private:
  Dtype dtype_;
  unsigned width_shift_;
  File spill_file_;
  std::size_t spilled_ = 0;
  Buffer<char> data_;
  Buffer<std::int32_t> lengths_;
  Buffer<std::int32_t> document_sizes_;
  std::size_t row_start_ = 0;
  std::size_t rows_in_documents_ = 0;
};

/// One batch for each column.
using RowBatch = std::vector<ColumnBatch>;

}  // namespace tokenmill
