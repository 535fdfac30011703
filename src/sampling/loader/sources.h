#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "sampling/loader/settings.h"
#include "store/dataset_reader.h"
#include "store/label_column.h"
#include "tokenmill/loader.h"

namespace tokenmill {

/// A run of one row's tokens.
struct RowSpan {
  /// The row of a sequence that is all padding.
  static constexpr std::uint64_t kNoRow = ~std::uint64_t{0};
  /// Added to a token's number, it stands for a row that starts there and goes on to the end of its part.
  static constexpr std::uint64_t kAtToken = std::uint64_t{1} << 63;

  std::uint32_t source = 0;
  /// Whether it is the first of its row that is served.
  bool starts_row = true;
  std::uint64_t row = kNoRow;
  std::uint32_t begin = 0;
  std::uint32_t size = 0;

  bool is_at_token() const noexcept { return row >= kAtToken && row != kNoRow; }
  std::uint64_t token() const noexcept { return row - kAtToken; }
};

struct ServedColumn {
  /// Its dtype is the batch's: int64, float32 or float64.
  Column column;
  ColumnRole role = ColumnRole::other;
  /// Whether it has one number for each id.
  bool follows_ids = false;
  /// Where each dataset of the mix has it.
  std::vector<std::size_t> positions;
};

/// The datasets of a mix, seen through the columns that are served. The first of those is the ids.
class Sources {
 public:
  /// Throws std::invalid_argument unless all datasets have those columns.
  Sources(std::vector<WeightedDataset> mix, const LoaderSettings& options);

  const std::vector<WeightedDataset>& mix() const noexcept { return mix_; }
  const std::vector<ServedColumn>& columns() const noexcept { return columns_; }

  /// Up to `count` numbers of the row span's row, from `begin` on. Only those are read and checked.
  Cell read(const RowSpan& row_span, const ServedColumn& served, std::uint64_t begin = 0,
            std::uint64_t count = UINT64_MAX) const {
    if (row_span.row >= RowSpan::kAtToken) [[unlikely]]
      return read_tokens(row_span, served, begin, count);
    return reader(row_span.source).read(row_span.row, served.positions[row_span.source], begin, count);
  }
  void prefetch_ids(const RowSpan& row_span) const {
    if (row_span.row < RowSpan::kAtToken)
      reader(row_span.source).prefetch(row_span.row, row_span.begin, row_span.size);
  }
  std::size_t row_size(const RowSpan& row_span, const ServedColumn& served) const {
    if (row_span.row >= RowSpan::kAtToken) return row_span.is_at_token() ? row_span.size : 0;
    return reader(row_span.source).size(row_span.row, served.positions[row_span.source]);
  }
  /// How many numbers the row span has in a column, which may be shorter than the row's longest.
  std::size_t size_in(const RowSpan& row_span, const ServedColumn& served) const {
    const std::size_t size = row_size(row_span, served);
    return std::min<std::size_t>(row_span.size, size - std::min<std::size_t>(row_span.begin, size));
  }
  const DatasetReader& reader(std::size_t source) const noexcept { return readers_[source]; }

  bool has_remote() const noexcept { return std::ranges::any_of(readers_, &DatasetReader::is_remote); }
  /// The positions of the columns that are read of a dataset.
  const std::vector<std::size_t>& read_columns(std::size_t source) const { return read_columns_[source]; }
  /// Whether that column is the ids, or shares their index.
  bool is_by_token(std::size_t source, std::size_t column) const {
    const std::vector<Column>& columns = reader(source).manifest().columns;
    return column == 0 || columns[column].index == columns[0].name;
  }
  /// False if the dataset's windows are the same wherever its rows end.
  bool needs_rows(std::size_t source) const { return needs_rows_[source]; }

  /// The length of the row's ids or, in the padded layout, of its longest served column.
  std::uint32_t length(std::uint32_t source, std::uint64_t row) const {
    std::size_t longest = reader(source).size(row, columns_.front().positions[source]);
    for (const std::size_t i : measured_)
      longest = std::max(longest, row_size({.source = source, .row = row}, columns_[i]));
    return static_cast<std::uint32_t>(longest);
  }
  /// Sets each row's size to its length().
  void measure(std::span<RowSpan> rows) const;

  /// Whether any dataset stores labels.
  bool has_labels() const noexcept;
  /// False if the row span's stored labels are all untrained, on either side of a pair, or if it has lost a
  /// [P] or a part of a decoder's labels. A row span's first label counts only if the row span `continues` a
  /// sequence that the model reads on from.
  bool trains(const RowSpan& row_span, bool continues = false) const;

  /// The columns in which trains() looks for a [P].
  Json::Array predict_masks(std::size_t source) const {
    return {predict_masks_[source].begin(), predict_masks_[source].end()};
  }

  /// What a saved position must agree with: a dataset's content and weight.
  Json identity(std::size_t source) const;

 private:
  Cell read_tokens(const RowSpan& row_span, const ServedColumn& served, std::uint64_t begin,
                   std::uint64_t count) const;
  void measure_remote(std::span<RowSpan> rows) const;

  std::vector<WeightedDataset> mix_;
  std::vector<DatasetReader> readers_;
  std::vector<ServedColumn> columns_;
  /// The served columns that length() looks at.
  std::vector<std::size_t> measured_;
  std::vector<std::optional<std::size_t>> labels_;
  /// For each dataset, the masks of [P] in the versions of the prompt that are served.
  std::vector<std::vector<std::size_t>> predict_masks_;
  std::vector<std::vector<std::size_t>> read_columns_;
  std::vector<bool> needs_rows_;
  /// Rows above it are looked into by trains() when a chunk is planned.
  std::uint64_t length_;
};

/// Whether only some of a row's tokens are predicted, so that a part of it may have none.
bool has_targets(const Dataset& dataset);

/// Whether its rows are documents, of which any part is a fit sample.
bool is_plain_text(const Dataset& dataset);

/// The columns that a layout serves by default, less those not for each token that some dataset of the mix
/// lacks.
std::vector<std::string> shared_columns(std::span<const WeightedDataset> mix, const LoaderSettings& settings);

}  // namespace tokenmill
