#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "store/pair_index.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// One column of one part, mapped.
class ColumnReader {
 public:
  /// `index` is null for a fixed column. Throws DatasetError unless the data's size fits `rows` rows.
  ColumnReader(const Column& column, std::uint64_t rows, CheckedFile data,
               std::shared_ptr<const PairIndex> index);

  /// The row's numbers from `begin` on, and at most `count` of them. The row must exist. Throws DatasetError
  /// if they fail their checksums.
  Cell cell(std::uint64_t row, std::uint64_t begin = 0, std::uint64_t count = UINT64_MAX) const {
    const auto [first, size] = index_ ? index_->range(row, numbers_) : PairIndex::Range{row * width_, width_};
    begin = std::min(begin, size);
    count = std::min(count, size - begin);
    const std::uint64_t offset = (first + begin) * number_bytes_;
    data_.check(offset, count * number_bytes_);
    return {is_numbered(row) ? static_cast<const void*>(&row_numbers_[row]) : data_.bytes().data() + offset,
            count, dtype_};
  }
  /// For a call of cell() that comes soon. The column must have an index.
  void prefetch(std::uint64_t row, std::uint64_t begin, std::uint64_t count) const {
    const auto [first, size] = index_->range(row, numbers_);
    if (begin < size)
      data_.prefetch((first + begin) * number_bytes_, std::min(count, size - begin) * number_bytes_);
  }
  /// The count of a row's numbers. It reads none of them.
  std::uint64_t size(std::uint64_t row) const { return index_ ? index_->size(row, numbers_) : width_; }

  /// From now on, a cell that holds kRowNumber reads as its row's number. For an int64 scalar only.
  void number_rows(std::uint64_t first_row);
  bool is_numbered(std::uint64_t row) const { return !row_numbers_.empty() && row_numbers_[row] >= 0; }

  /// Stops counting what has been read towards the process's memory.
  void release() const noexcept { MappedFile::release(data_.bytes()); }

  const CheckedFile& file() const noexcept { return data_; }
  /// In all rows together.
  std::uint64_t numbers() const noexcept { return numbers_; }
  const std::shared_ptr<const PairIndex>& index() const noexcept { return index_; }

 private:
  CheckedFile data_;
  std::shared_ptr<const PairIndex> index_;
  Dtype dtype_;
  std::uint64_t number_bytes_;
  std::uint64_t numbers_;
  std::uint64_t width_ = 1;
  /// -1 for a row that has a number of its own.
  std::vector<std::int64_t> row_numbers_;
};

}  // namespace tokenmill
