#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "records/parquet/page_header.h"
#include "records/parquet/thrift.h"

namespace tokenmill::parquet {

// The numbers are the format's own.
enum class Physical : std::uint8_t { int32 = 1, int64 = 2, float32 = 4, float64 = 5, bytes = 6 };
enum class Packing : std::uint8_t { none = 0, snappy = 1, zstd = 6 };

/// The type of a column of texts or numbers, with one value or a null in each row.
struct FlatType {
  Physical physical = Physical::bytes;
  bool is_optional = false;
  /// Of an integer.
  unsigned bits = 0;
  bool is_signed = true;
};

/// One column's pages in one row group.
struct ColumnChunk {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  Packing packing = Packing::none;
};

struct RowGroup {
  /// Counted from the file's start.
  std::uint64_t end_row = 0;
  std::vector<ColumnChunk> chunks;
};

/// The directory at a Parquet file's end. Its calls throw BadRecord for what they cannot make sense of.
class Footer {
 public:
  Footer(const File& file, std::uint64_t max_bytes);

  /// Of the top-level columns.
  const std::vector<std::string>& names() const noexcept { return names_; }
  /// Nothing if it is nested, or of another type.
  const std::optional<FlatType>& type_of(std::size_t column) const { return columns_[column].type; }
  /// The groups that have rows, with the chunks of these flat columns, which are in order. Throws unless they
  /// are all in this file, with a compression and encodings that Page reads.
  std::vector<RowGroup> row_groups(std::span<const std::size_t> columns) const;
  const std::string& writer() const noexcept { return writer_; }

 private:
  struct TopColumn {
    std::optional<FlatType> type;
    /// Its place among a group's chunks.
    std::size_t leaf;
  };

  void read_schema(Thrift& thrift);

  std::uint64_t file_bytes_;
  std::string bytes_;
  std::vector<std::string> names_;
  std::vector<TopColumn> columns_;
  std::uint64_t rows_ = 0;
  std::string writer_;
};

}  // namespace tokenmill::parquet
