#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "base/pages.h"
#include "store/pair_index.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// One column of one part.
class ColumnReader {
 public:
  /// `index` is null for a fixed column. Throws DatasetError unless the data's size fits `rows` rows.
  ColumnReader(const Column& column, std::uint64_t rows, CheckedFile data,
               std::shared_ptr<const PairIndex> index);

  /// The row's numbers from `begin` on, and at most `count` of them. The row must exist. Throws DatasetError
  /// if they fail their checksums.
  Cell cell(std::uint64_t row, std::uint64_t begin = 0, std::uint64_t count = UINT64_MAX) const {
    const auto [first, size] = numbers_of(row, begin, count);
    const char* const data = data_.read(first * number_bytes_, size * number_bytes_);
    if (is_row_number(row)) [[unlikely]]
      return {row_number(row), size, dtype_};
    return {data, size, dtype_};
  }
  /// Where that cell lies in the file. It reads only the index.
  ByteRange bytes_of_cell(std::uint64_t row, std::uint64_t begin = 0,
                          std::uint64_t count = UINT64_MAX) const {
    const auto [first, size] = numbers_of(row, begin, count);
    return {first * number_bytes_, (first + size) * number_bytes_};
  }
  /// Numbers of any rows, which must exist.
  Cell run(std::uint64_t first, std::uint64_t count) const {
    return {data_.read(first * number_bytes_, count * number_bytes_), count, dtype_};
  }
  /// For a call of cell() that comes soon. The column must be mapped, and have an index.
  void prefetch(std::uint64_t row, std::uint64_t begin, std::uint64_t count) const {
    const auto [first, size] = index_->range(row, numbers_);
    if (begin < size)
      data_.prefetch((first + begin) * number_bytes_, std::min(count, size - begin) * number_bytes_);
  }
  /// The count of a row's numbers. It reads none of them.
  std::uint64_t size(std::uint64_t row) const { return index_ ? index_->size(row, numbers_) : width_; }

  /// From now on, a cell that holds kRowNumber reads as its row's number. For an int64 scalar only.
  void number_rows(std::uint64_t first_row);
  bool is_row_number(std::uint64_t row) const { return row_numbers_.size() != 0 && holds_marker(row); }

  const CheckedFile& file() const noexcept { return data_; }
  /// In all rows together.
  std::uint64_t numbers() const noexcept { return numbers_; }
  const std::shared_ptr<const PairIndex>& index() const noexcept { return index_; }

 private:
  PairIndex::Range numbers_of(std::uint64_t row, std::uint64_t begin, std::uint64_t count) const {
    const auto [first, size] = index_ ? index_->range(row, numbers_) : PairIndex::Range{row * width_, width_};
    begin = std::min(begin, size);
    return {first + begin, std::min(count, size - begin)};
  }
  bool holds_marker(std::uint64_t row) const;
  const void* row_number(std::uint64_t row) const;

  CheckedFile data_;
  std::shared_ptr<const PairIndex> index_;
  Dtype dtype_;
  std::uint64_t number_bytes_;
  std::uint64_t numbers_;
  std::uint64_t width_ = 1;
  std::uint64_t first_row_ = 0;
  /// What the cells of row numbers point to. Each is filled in when it is first read.
  Pages row_numbers_;
};

}  // namespace tokenmill
