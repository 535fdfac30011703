#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <span>
#include <string_view>

#include "store/column_writer.h"
#include "store/sources.h"

namespace tokenmill {

/// Writes the files of one part: columns, origins, sources and dropped records. One thread at a time.
class PartWriter {
 public:
  PartWriter(const std::filesystem::path& folder, std::span<const Column> columns);

  /// `origins` are entries of origin.bin. They and the batch must stay as they are until `pending` has run.
  void append(const RowBatch& batch, std::span<const std::uint64_t> origins, PendingWrites& pending);
  void add_source(const Source& source);
  void add_dropped(const Origin& origin, std::string_view reason, std::string_view cause);

  /// Completes the files and starts their write-back. All pending writes must have run.
  Part finish();
  void sync() const;

 private:
  std::deque<ColumnWriter> columns_;
  AppendFile origins_;
  AppendFile sources_;
  AppendFile dropped_;
  std::string line_;
};

}  // namespace tokenmill
