#pragma once
// Arrow and Parquet files are written by pyarrow, from columns that are laid out here.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/json.h"

namespace tokenmill {

/// One column of a batch of rows.
struct TableValues {
  /// Of all rows, end to end.
  std::string_view values;
  /// int32: where each row starts and where the last one ends, counted in numbers.
  std::string_view offsets;
};

class TableFile {
 public:
  virtual ~TableFile() = default;

  /// Writes a record batch or a row group, and keeps none of the memory.
  virtual void write(std::size_t rows, std::span<const TableValues> columns) = 0;
  virtual void close() = 0;
};

/// The path ends in ".parquet", or else names an Arrow stream. `fields` lists results of arrow_field(). Any
/// thread may call it.
using TableFileOpener =
    std::function<std::unique_ptr<TableFile>(const std::filesystem::path& path, const Json& fields)>;

/// Loads the library, on the thread that began the export.
using TableWriterLoader = std::function<TableFileOpener()>;

}  // namespace tokenmill
