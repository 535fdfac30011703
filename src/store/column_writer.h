#pragma once

#include <filesystem>
#include <optional>

#include "store/append_file.h"
#include "store/manifest.h"
#include "store/row_batch.h"

namespace tokenmill {

/// Writes a column's .bin file and, if it has one, its Megatron index, in constant memory.
class ColumnWriter {
 public:
  /// `saved` is as for AppendFile.
  ColumnWriter(const std::filesystem::path& folder, const std::filesystem::path& scratch, Column column,
               const Json& saved = {});

  void append(const ColumnBatch& batch, LateWrites* late = nullptr);
  void save(Json& saved);

  /// Writes the index, and adds the files to `files`.
  void finish(Checksums& files);
  void sync() const;

 private:
  void write_index(AppendFile& index);

  Column column_;
  AppendFile data_;
  // An index starts with counts that are known last, so its numbers wait in the scratch folder.
  std::optional<AppendFile> lengths_;
  std::optional<AppendFile> document_sizes_;
  std::optional<AppendFile> index_;
};

}  // namespace tokenmill
