#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/mapped_file.h"
#include "store/pair_index.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// One column of one part, mapped.
class ColumnReader {
 public:
  /// `index` is null for a fixed column. Throws DatasetError unless the data's size fits `rows` rows.
  ColumnReader(const Column& column, std::uint64_t rows, const File& data,
               std::shared_ptr<const PairIndex> index);

  /// The row must exist.
  Cell cell(std::uint64_t row) const {
    const PairIndex::Range range =
        index_ ? index_->range(row, numbers_) : PairIndex::Range{row * width_, width_};
    if (is_numbered(row)) return {&row_numbers_[row], 1, dtype_};
    return {data_.bytes().data() + range.first * number_bytes_, range.size, dtype_};
  }

  /// From now on, a cell that holds kRowNumber reads as its row's number. For an int64 scalar only.
  void number_rows(std::uint64_t first_row);
  bool is_numbered(std::uint64_t row) const { return !row_numbers_.empty() && row_numbers_[row] >= 0; }

  /// Stops counting what has been read towards the process's memory.
  void release() const noexcept { MappedFile::release(data_.bytes()); }

  /// In all rows together.
  std::uint64_t numbers() const noexcept { return numbers_; }
  const std::shared_ptr<const PairIndex>& index() const noexcept { return index_; }

 private:
  MappedFile data_;
  std::shared_ptr<const PairIndex> index_;
  Dtype dtype_;
  std::uint64_t number_bytes_;
  std::uint64_t numbers_;
  std::uint64_t width_ = 1;
  /// -1 for a row that has a number of its own.
  std::vector<std::int64_t> row_numbers_;
};

}  // namespace tokenmill
