#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "store/label_column.h"
#include "tokenmill/loader.h"

namespace tokenmill {

/// A run of one row's tokens.
struct Piece {
  /// The row of a line that is all padding.
  static constexpr std::uint64_t kNoRow = ~std::uint64_t{0};

  std::size_t source = 0;
  std::uint64_t row = kNoRow;
  std::uint32_t begin = 0;
  std::uint32_t size = 0;
};

/// How many numbers the piece has in a column, which may be shorter than the row's longest.
inline std::size_t size_in(const Cell& cell, const Piece& piece) {
  return std::min<std::size_t>(piece.size, cell.size - std::min<std::size_t>(piece.begin, cell.size));
}

struct ServedColumn {
  /// Its dtype is the batch's: int64, float32 or float64.
  Column column;
  /// Whether it has one number for each id.
  bool follows_ids = false;
  /// Where each dataset of the mix has it.
  std::vector<std::size_t> positions;
};

/// The datasets of a mix, seen through the columns that are served. The first of those is the ids.
class Sources {
 public:
  /// Throws std::invalid_argument unless all datasets have those columns.
  Sources(std::vector<WeightedDataset> mix, const LoaderOptions& options);

  const std::vector<WeightedDataset>& mix() const noexcept { return mix_; }
  const std::vector<ServedColumn>& columns() const noexcept { return columns_; }

  /// The whole of the piece's row.
  Cell cell(const Piece& piece, const ServedColumn& served) const {
    if (piece.row == Piece::kNoRow) return {};
    return mix_[piece.source].dataset.cell(piece.row, served.positions[piece.source]);
  }

  /// The length of the row's ids or, in the padded layout, of its longest served column.
  std::uint32_t length(std::size_t source, std::uint64_t row) const;

  /// Whether any dataset stores labels.
  bool has_labels() const noexcept;
  /// False if the piece's stored labels are all untrained, on either side of a pair, or if it has lost a [P].
  bool trains(const Piece& piece) const;

  /// What a saved position must agree with: each dataset's content and weight.
  Json identity() const;

 private:
  std::vector<WeightedDataset> mix_;
  std::vector<ServedColumn> columns_;
  /// The served columns that length() looks at.
  std::vector<std::size_t> measured_;
  std::vector<std::optional<std::size_t>> labels_;
  /// For each dataset, the masks of [P] in the versions of the prompt that are served.
  std::vector<std::vector<std::size_t>> predict_masks_;
};

/// Whether only some of a row's tokens are predicted, so that a part of it may have none.
bool has_targets(const Dataset& dataset);

}  // namespace tokenmill
