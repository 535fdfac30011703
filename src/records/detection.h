#pragma once
// Every guess about a file is made here, before any record is read. The readers only follow the result.

#include <optional>
#include <string>
#include <vector>

#include "records/byte_stream.h"
#include "records/compression.h"
#include "records/file_stream.h"
#include "records/reader.h"
#include "records/table_header.h"

namespace tokenmill {

struct DetectedFormat {
  /// JSON is one of its three exact layouts. A table is csv or tsv, with its quoting in `table`.
  InputFormat format = InputFormat::automatic;
  /// The outermost first.
  std::vector<Compression> compressions;
  std::optional<TableHeader> table;
};

inline bool is_columnar(InputFormat format) {
  return format == InputFormat::parquet || format == InputFormat::arrow;
}

/// By a file's first bytes. Automatic if they are not those of a columnar format.
InputFormat columnar_format_of(std::string_view head);

/// Settles what the options leave open, from the name and the first bytes of `file`, which `stream` reads.
/// Unless the format is columnar, `stream` then gives the decompressed text as UTF-8. Throws BadRecord.
DetectedFormat detect_format(InputStream& stream, FileStream& file, const ReadOptions& options);

/// For the summary, such as: csv, gzip, separator ";", quoted, header on line 3.
std::string describe(const DetectedFormat& detected, const ReadOptions& options);

}  // namespace tokenmill
