#pragma once

#include <filesystem>
#include <optional>

#include "store/checksummed_file.h"
#include "store/manifest.h"
#include "store/row_batch.h"

namespace tokenmill {

/// Writes a column's .bin file and, if it has one, its Megatron index, in constant memory.
class ColumnWriter {
 public:
  /// `saved` and `sender` are as for AppendFile.
  ColumnWriter(const std::filesystem::path& folder, const std::filesystem::path& scratch, Column column,
               const Json& saved = {}, PieceSender* sender = nullptr);

  void append(const ColumnBatch& batch, LateWrites* late = nullptr);
  void append_documents(std::span<const std::int32_t> sizes) { document_sizes_->append(bytes_of(sizes)); }
  void save(Json& saved);

  /// Writes the index, and adds the files to `files` and the checksums of their blocks to `blocks`.
  void finish(Checksums& files, AppendFile* blocks = nullptr);
  void sync() const;

 private:
  void write_index(ChecksummedFile& index);

  Column column_;
  std::filesystem::path scratch_;
  PieceSender* sender_;
  ChecksummedFile data_;
  // An index starts with counts that are known last, so its numbers wait in the scratch folder.
  std::optional<AppendFile> lengths_;
  std::optional<AppendFile> document_sizes_;
  std::optional<ChecksummedFile> index_;
};

}  // namespace tokenmill
