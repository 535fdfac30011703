#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "store/metadata.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

class Transport;

/// What Dataset::open() does for a URL. Each range of a file is fetched when it is planned or first read.
Dataset open_by_ranges(const std::string& url, std::shared_ptr<Transport> transport);

/// The way to a dataset's rows and tokens, whether it has one part or many or is a view, and whether its
/// files are mapped or read by ranges. It borrows from the Dataset, and so do the cells that it returns,
/// unless they are remote and read in a ReadScope. On a mapping no call locks or allocates. Threads may share
/// one.
///
/// Calls throw std::out_of_range for a row that does not exist, and DatasetError for damaged data.
class DatasetReader {
 public:
  explicit DatasetReader(const Dataset& dataset) noexcept
      : stored_(&dataset.stored()), metadata_(&metadata_of(dataset)) {}

  const DatasetMetadata& metadata() const noexcept { return *metadata_; }
  const Manifest& manifest() const noexcept { return metadata_->manifest; }
  std::uint64_t rows() const noexcept { return metadata_->rows; }
  bool is_remote() const noexcept { return metadata_->is_remote(); }

  /// At most `count` of the row's numbers, from `begin` on. Only those are fetched and checked. Where no
  /// checksums vouch for ids or labels, their range is checked instead.
  Cell read(std::uint64_t row, std::size_t column = 0, std::uint64_t begin = 0,
            std::uint64_t count = UINT64_MAX) const;
  /// Without the check of the range, for callers that copy ids, or report on wrong ones themselves.
  Cell read_any_ids(std::uint64_t row, std::size_t column = 0, std::uint64_t count = UINT64_MAX) const;
  /// The count of a row's numbers. It reads only the index.
  std::uint64_t size(std::uint64_t row, std::size_t column = 0) const;

  struct TokenPlace {
    std::uint64_t row;
    std::uint64_t offset;
  };
  /// Where a token lies, counted through the first column of all rows. It must exist.
  TokenPlace find_token(std::uint64_t token) const;
  /// As read(), from a token that exists up to the end of its part at most, without a look at the index. The
  /// column must be the first or share its index, and the dataset be no view.
  Cell read_tokens(std::uint64_t token, std::size_t column, std::uint64_t count) const;
  /// The first token after the part that holds this one.
  std::uint64_t end_of_part(std::uint64_t token) const;
  /// Where a row's ids start in their file, in bytes.
  std::uint64_t offset_of(std::uint64_t row) const;

  /// A Megatron document is one row, except in pairs that were split into sentences, and merges of those.
  std::uint64_t documents() const noexcept;
  /// The first row of a document. For documents(), it is rows().
  std::uint64_t document_start(std::uint64_t document) const;

  struct OriginEntry {
    std::size_t part;
    /// As in origin.bin, with the part's `lines_before` added.
    std::uint64_t entry;

    auto operator<=>(const OriginEntry&) const = default;
  };
  /// The manifest must say that the dataset has origins.
  OriginEntry origin_entry(std::uint64_t row) const;
  /// Whether the cell stands for the row's number, which changes if rows are put before it.
  bool is_row_number(std::uint64_t row, std::size_t column) const;

  /// These start the cache misses of a read() or size() of the first column that comes soon.
  void prefetch(std::uint64_t row, std::uint64_t begin, std::uint64_t count) const;
  void prefetch_size(std::uint64_t row) const;

  /// Stops counting what has been read towards the process's memory. Cells stay valid.
  void release() const noexcept { release_parts(0, rows()); }
  /// The same, for the first column's data in rows [first, end).
  void release(std::uint64_t first, std::uint64_t end) const;
  /// The same, for all columns of the parts that hold those rows.
  void release_parts(std::uint64_t first, std::uint64_t end) const noexcept;

 private:
  friend class ReadPlan;

  const StoredDataset* stored_;
  const DatasetMetadata* metadata_;
};

}  // namespace tokenmill
