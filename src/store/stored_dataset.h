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
  MappedFile origins;
  MappedFile source_lines;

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
  static std::shared_ptr<const StoredDataset> open(const std::filesystem::path& path);

  /// Throws std::out_of_range.
  const StoredPart& part_of(std::uint64_t row) const;
  bool is_pair() const noexcept { return manifest_text.empty(); }

  std::filesystem::path path;
  /// Tells whether the dataset has been replaced since it was opened.
  File folder;
  std::string manifest_text;
  Manifest manifest;
  std::vector<std::unique_ptr<StoredPart>> parts;
  std::uint64_t rows = 0;
};

/// The prefix of the Megatron pair that `path` names, as the prefix itself or as one of the two files.
std::optional<std::filesystem::path> find_pair(const std::filesystem::path& path);

}  // namespace tokenmill
