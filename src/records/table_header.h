#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "records/byte_stream.h"
#include "records/reader.h"
#include "records/table_dialect.h"

namespace tokenmill {

/// The header row of a CSV or TSV file, and the dialect that it shows.
struct TableHeader {
  Dialect dialect;
  std::vector<std::string> names;
  /// Rows with text above the header, such as a title.
  std::size_t rows_above = 0;
  std::uint64_t line = 1;
  /// The byte offset and the line of the row after the header.
  std::size_t end = 0;
  std::uint64_t next_line = 1;
  /// Whether the file has no row with any text.
  bool is_absent = false;
};

/// Guesses what `format` and the options leave open from the stream's first megabyte, and consumes nothing.
/// Throws BadRecord and std::invalid_argument.
TableHeader detect_table_header(InputStream& stream, InputFormat format, const ReadOptions& options);

}  // namespace tokenmill
