#pragma once
// A dataset's open files. Only the store includes this; other layers use metadata.h and dataset_reader.h.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "store/column_reader.h"
#include "store/metadata.h"
#include "store/sources.h"

namespace tokenmill {

class StoredPart {
 public:
  std::size_t number = 0;
  /// What the parts before it hold.
  std::uint64_t first_row = 0;
  std::uint64_t first_token = 0;
  std::uint64_t first_document = 0;
  std::uint64_t lines_before = 0;
  std::vector<ColumnReader> columns;
  /// Empty where origins are unknown.
  CheckedFile origins;
  CheckedFile source_lines;
  std::string source_lines_checksum;
  /// What `columns` and `origins` are checked against. Empty where the part was written without.
  CheckedFile block_checksums;

  /// Parsed on first use, since there may be millions.
  const std::vector<Source>& sources() const;

 private:
  mutable std::mutex mutex_;
  mutable std::optional<std::vector<Source>> sources_;
};

/// What a Dataset is made of.
class StoredDataset : public DatasetMetadata {
 public:
  /// What a URL names is fetched into the cache first. `id_limit` is for data that carries no tokenizer.
  static std::shared_ptr<const StoredDataset> open(const std::filesystem::path& path,
                                                   std::optional<std::uint64_t> id_limit = {});
  static std::shared_ptr<const StoredDataset> open_by_ranges(const std::string& name, FileOpener files);

  /// Throws std::out_of_range.
  const StoredPart& part_of(std::uint64_t row) const {
    if (row >= rows) refuse_row(row);
    if (parts.size() == 1) return *parts[0];
    return **(std::ranges::upper_bound(parts, row, {}, [](const auto& part) { return part->first_row; }) - 1);
  }

  /// For a mapped dataset. No descriptor is kept, since a mix may have more datasets than a process may have
  /// open files. Throws DatasetError if the dataset has been replaced or removed since it was opened.
  File open_folder() const;

  /// Set if the files are read by ranges, and not mapped.
  FileOpener ranges;
  std::vector<std::unique_ptr<StoredPart>> parts;
  std::uint64_t tokens = 0;
  std::uint64_t documents = 0;

 private:
  [[noreturn]] void refuse_row(std::uint64_t row) const;
};

}  // namespace tokenmill
