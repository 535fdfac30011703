#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "store/column_reader.h"
#include "store/manifest.h"
#include "store/sources.h"

namespace tokenmill {

class StoredPart {
 public:
  std::uint64_t first_row = 0;
  std::uint64_t lines_before = 0;
  std::vector<ColumnReader> columns;
  /// Empty where origins are unknown.
  CheckedFile origins;
  MappedFile source_lines;
  std::string source_lines_checksum;
  std::string source_lines_name;
  /// What `columns` and `origins` are checked against. Empty where the part was written without.
  MappedFile block_checksums;

  /// The row must exist, and origins must be known.
  std::uint64_t origin_entry(std::uint64_t row) const;
  /// Parsed on first use, since there may be millions.
  const std::vector<Source>& sources() const;

 private:
  mutable std::mutex mutex_;
  mutable std::optional<std::vector<Source>> sources_;
};

/// What a Dataset is made of. A pair gets a manifest made up for it.
class StoredDataset {
 public:
  /// What a URL names is fetched into the cache first.
  /// `id_limit` is for data that carries no tokenizer.
  static std::shared_ptr<const StoredDataset> open(const std::filesystem::path& path,
                                                   std::optional<std::uint64_t> id_limit = {});

  /// Throws std::out_of_range.
  const StoredPart& part_of(std::uint64_t row) const;
  bool is_pair() const noexcept { return manifest_text.empty(); }

  /// As ColumnReader::cell(). Where no checksums vouch for ids or labels, it also checks their range.
  Cell cell(std::uint64_t row, std::size_t column = 0, std::uint64_t begin = 0,
            std::uint64_t count = UINT64_MAX) const;
  /// Without the check of the range, for those that report on wrong ids or know the tokenizer themselves.
  Cell cell_with_any_ids(std::uint64_t row, std::size_t column = 0) const {
    const StoredPart& part = part_of(row);
    return part.columns.at(column).cell(row - part.first_row);
  }
  std::uint64_t cell_size(std::uint64_t row, std::size_t column = 0) const {
    const StoredPart& part = part_of(row);
    return part.columns[column].size(row - part.first_row);
  }

  /// No descriptor is kept, since a mix may have more datasets than a process may have open files.
  /// Throws DatasetError if the dataset has been replaced or removed since it was opened.
  File open_folder() const;

  std::filesystem::path path;
  std::filesystem::path absolute_path;
  /// The highest id plus one, if known.
  std::optional<std::uint64_t> id_limit;
  std::string manifest_text;
  Manifest manifest;
  std::vector<std::unique_ptr<StoredPart>> parts;
  std::uint64_t rows = 0;
};

/// The prefix of the Megatron pair that `path` names, as the prefix itself or as one of the two files.
std::optional<std::filesystem::path> find_pair(const std::filesystem::path& path);

}  // namespace tokenmill
