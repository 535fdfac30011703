#pragma once

#include <memory>

#include "records/row_reader.h"

namespace tokenmill::parquet {

/// Reads a Parquet file on a disk, if the fields mean only flat columns of texts or numbers, in plain or
/// dictionary pages, with Snappy, zstd or no compression. The pages are decoded as errands, and their texts
/// are not copied. Returns null for any other file, and for one whose footer is damaged: those are left to
/// Arrow.
std::unique_ptr<RowStream> open_flat_rows(const Input& input, const ReadOptions& options,
                                          ReadControl& control);

}  // namespace tokenmill::parquet
