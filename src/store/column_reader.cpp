#include "store/column_reader.h"

#include <fmt/format.h>

#include <atomic>

#include "base/text.h"
#include "store/manifest.h"
#include "tokenmill/error.h"

namespace tokenmill {

ColumnReader::ColumnReader(const Column& column, std::uint64_t rows, CheckedFile data,
                           std::shared_ptr<const PairIndex> index)
    : data_(std::move(data)),
      index_(std::move(index)),
      dtype_(column.dtype),
      number_bytes_(size_of(dtype_)),
      numbers_(data_.size() / number_bytes_) {
  bool fits = data_.size() % number_bytes_ == 0;
  std::uint64_t expected = 0;
  if (!index_) {
    for (const std::uint64_t side : column.shape) fits &= !__builtin_mul_overflow(width_, side, &width_);
    fits &= !__builtin_mul_overflow(width_, rows, &expected);
  } else if (index_->sequences() != rows) {
    fits = false;
  } else {
    expected = index_->is_header_checked() ? index_->end() : numbers_;
  }
  if (!fits || expected != numbers_) {
    throw DatasetError(fmt::format("{} has {}, which does not fit its {}", data_.name(),
                                   count_of(data_.size(), "byte"), count_of(rows, "row")),
                       "The file is cut short or damaged, or it belongs to another index.");
  }
}

void ColumnReader::number_rows(std::uint64_t first_row) {
  if (index_ || dtype_ != Dtype::int64 || width_ != 1)
    throw DatasetError("the numbered column is no int64 scalar");
  first_row_ = first_row;
  if (numbers_ != 0) row_numbers_ = Pages(numbers_ * sizeof(std::int64_t), Pages::Fill::zeros);
}

bool ColumnReader::holds_marker(std::uint64_t row) const {
  data_.check(row * sizeof(std::int64_t), sizeof(std::int64_t));
  return data_.load<std::int64_t>(row * sizeof(std::int64_t)) == kRowNumber;
}

const void* ColumnReader::row_number(std::uint64_t row) const {
  auto& number = static_cast<std::atomic<std::uint64_t>*>(row_numbers_.data())[row];
  // Only the first reader writes, since others may hold a cell already.
  std::uint64_t unset = 0;
  if (first_row_ + row != 0) number.compare_exchange_strong(unset, first_row_ + row);
  return &number;
}

}  // namespace tokenmill
