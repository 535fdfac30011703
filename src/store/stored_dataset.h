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
#include "store/view.h"

namespace tokenmill {

class Transport;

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

struct StoredView {
  static constexpr std::uint64_t kRowsPerStep = 32;

  Dataset whole;
  RowList rows;
  /// The count of tokens before every kRowsPerStep-th row.
  std::vector<std::uint64_t> first_tokens;
};

/// What a Dataset is made of.
class StoredDataset : public DatasetMetadata {
 public:
  /// What a URL names is read by ranges, but a dataset without block checksums from a checked copy.
  /// `id_limit` is for data that carries no tokenizer.
  static std::shared_ptr<const StoredDataset> open(const std::filesystem::path& path,
                                                   std::optional<std::uint64_t> id_limit = {});
  static std::shared_ptr<const StoredDataset> open_by_ranges(const std::string& url,
                                                             std::shared_ptr<Transport> transport,
                                                             std::optional<std::uint64_t> id_limit = {});

  struct Place {
    const StoredPart& part;
    /// Counted from the part's first.
    std::uint64_t row;
  };
  /// Throws std::out_of_range.
  Place locate(std::uint64_t row) const {
    if (row >= rows) refuse_row(row);
    if (view) [[unlikely]]
      row = view->rows[row];
    if (parts.size() == 1) return {*parts[0], row};
    const StoredPart& part = part_holding(&StoredPart::first_row, row);
    return {part, row - part.first_row};
  }
  /// The last part that starts at or before `position`, where `start` says what is counted.
  const StoredPart& part_holding(std::uint64_t StoredPart::* start, std::uint64_t position) const {
    return **(
        std::ranges::upper_bound(parts, position, {}, [start](const auto& part) { return (*part).*start; }) -
        1);
  }

  /// For a mapped dataset. No descriptor is kept, since a mix may have more datasets than a process may have
  /// open files. Throws DatasetError if the dataset has been replaced or removed since it was opened. Parts
  /// may have been appended.
  File open_folder() const;

  std::vector<std::shared_ptr<StoredPart>> parts;
  /// Null unless this is a view, whose parts are those of the whole.
  std::shared_ptr<const StoredView> view;
  std::uint64_t tokens = 0;
  std::uint64_t documents = 0;

 private:
  [[noreturn]] void refuse_row(std::uint64_t row) const;
};

}  // namespace tokenmill
