#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "store/append_file.h"
#include "store/manifest.h"
#include "store/row_batch.h"

namespace tokenmill {

/// Writes a column's .bin file and, if it has one, its Megatron index, in constant memory.
class ColumnWriter {
 public:
  ColumnWriter(const std::filesystem::path& folder, Column column);

  /// The batch must stay as it is until `pending` has run.
  void append(const ColumnBatch& batch, PendingWrites& pending);

  /// Writes the index and adds the files to `files`. All pending writes must have run.
  void finish(Checksums& files);
  void sync() const;

 private:
  /// An index starts with counts that are known last, so its numbers wait in a file without a name.
  class Spool {
   public:
    explicit Spool(std::filesystem::path path) : path_(std::move(path)) {}
    void append(std::span<const std::int32_t> numbers);
    std::uint64_t size() const { return spilled_ + held_.size(); }
    template <typename Visit>
    void for_each_block(Visit visit) const;

   private:
    std::filesystem::path path_;
    File file_;
    std::uint64_t spilled_ = 0;
    Buffer<std::int32_t> held_;
  };

  void write_index(AppendFile& index) const;

  Column column_;
  AppendFile data_;
  std::optional<AppendFile> index_;
  Spool lengths_;
  Spool document_sizes_;
};

}  // namespace tokenmill
