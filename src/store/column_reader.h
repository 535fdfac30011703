#pragma once

#include <cstdint>
#include <memory>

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
    return {data_.bytes().data() + range.first * number_bytes_, range.size, dtype_};
  }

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
};

}  // namespace tokenmill
