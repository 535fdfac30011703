#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/inspection.h"

namespace tokenmill {

/// One row, ready to show.
struct RowView {
  /// A token, or the few that spell one character together.
  struct Piece {
    /// The id's number, where there is no token for it. It may be invalid UTF-8.
    std::string text;
    std::vector<std::int64_t> ids;
    bool is_special;
    /// False where the row has no labels.
    bool is_trained;
  };

  /// Of a row longer than `most_tokens`, the middle is left out. Throws std::out_of_range.
  RowView(const InspectedColumn& inspected, std::uint64_t number, std::size_t max_tokens = SIZE_MAX);

  std::uint64_t row;
  std::optional<Origin> origin;
  bool has_labels;
  /// Its origin, its length, and the values of its scalar and text columns.
  std::vector<Fact> facts;
  std::vector<Piece> pieces;
  /// How many tokens are left out, and before which piece.
  std::size_t left_out = 0;
  std::size_t gap_at = SIZE_MAX;
};

Json to_json(const RowView& view);

/// With colour, tokens differ in background; without, a bar stands between them. Trained spans are bracketed.
std::string to_text(const RowView& view, bool colour);

}  // namespace tokenmill
