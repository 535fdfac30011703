#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "records/parquet/page.h"
#include "records/reader.h"

namespace tokenmill::parquet {

/// Pages that one thread decodes in one go. With those of the batches before, they hold all rows up to its
/// end.
struct PageBatch {
  struct Entry {
    std::size_t column;
    std::shared_ptr<Page> page;
  };

  /// A damaged page becomes the fault, and the batch then ends before its rows.
  void decode(const File& file);

  /// By their first rows.
  std::vector<Entry> pages;
  std::uint64_t end_row = 0;
  std::uint64_t memory = 0;
  /// Why the file cannot be read from `end_row` on.
  std::optional<BadRecord> fault;
};

/// Follows the page headers of some columns side by side, through all row groups.
class PageFinder {
 public:
  /// `columns` are flat, and in order. Throws BadRecord as Footer does.
  PageFinder(const File& file, const Footer& footer, std::span<const std::size_t> columns,
             const ReadOptions& options, ReadControl& control);

  std::uint64_t total_rows() const noexcept { return groups_.empty() ? 0 : groups_.back().end_row; }
  /// Starts anew, at the group that has the row `first`, and returns that group's first row.
  std::uint64_t limit_to(std::uint64_t first, std::uint64_t end);

  bool has_more() const noexcept { return row_ < end_row_; }
  PageBatch next();
  /// Whether a fault was a page that is sound for all we know, but that Page cannot decode.
  bool has_met_other_encoding() const noexcept { return has_met_other_encoding_; }

 private:
  struct Track {
    FlatType type;
    /// The next page's first row, its group, and its place in the file once the group has been entered.
    std::uint64_t row = 0;
    std::size_t group = 0;
    std::optional<std::uint64_t> offset{};
    std::shared_ptr<const Page> dictionary{};
    /// Of the last page and the dictionary.
    std::uint64_t memory = 0;
  };

  /// Null for a page that has neither rows nor a dictionary.
  std::shared_ptr<Page> next_page(std::size_t column);
  void check_encoding(const PageHeader& header, const Track& track);
  void check_memory(const Page& page, Track& track);

  const File& file_;
  const ReadOptions& options_;
  ReadControl& control_;
  std::vector<RowGroup> groups_;
  /// The first versions of Arrow's writer compressed pages whose headers say otherwise.
  bool misstates_compression_;
  std::vector<Track> tracks_;
  std::shared_ptr<SpareBuffers> spares_ = std::make_shared<SpareBuffers>();
  /// All columns have been followed up to here.
  std::uint64_t row_ = 0;
  std::uint64_t end_row_;
  bool has_met_other_encoding_ = false;
};

}  // namespace tokenmill::parquet
