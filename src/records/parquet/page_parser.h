#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "records/parquet/page.h"
#include "records/reader.h"

namespace tokenmill::parquet {

/// The columns of one file that the fields mean.
struct Selection {
  /// In the file's order.
  std::vector<std::size_t> columns;
  /// For each field, its place among those. It is past their end if there is no such column.
  std::vector<std::size_t> places;
  /// The value of kOtherFields.
  std::string others;
};

/// Nothing if a field means a column that is not flat, or a part of one, or if one that is required has none.
/// Throws BadRecord if a field could mean two.
std::optional<Selection> select_columns(const Footer& footer, std::span<const Field> fields);

/// Makes records of a range of rows, straight from their decoded pages.
class PageParser final : public RecordParser {
 public:
  /// For each selected column, the pages that hold the rows.
  using Columns = std::vector<std::vector<std::shared_ptr<const Page>>>;

  PageParser(std::shared_ptr<const Selection> selection, Columns columns, std::uint64_t first_row,
             std::uint64_t end_row, const ReadOptions& options)
      : selection_(std::move(selection)),
        columns_(std::move(columns)),
        first_row_(first_row),
        end_row_(end_row),
        options_(options) {}

  void parse(Chunk& chunk, RecordSink& sink) const override;

 private:
  std::shared_ptr<const Selection> selection_;
  Columns columns_;
  std::uint64_t first_row_;
  std::uint64_t end_row_;
  const ReadOptions& options_;
};

}  // namespace tokenmill::parquet
