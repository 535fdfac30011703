#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tokenizer/text/text.h"

namespace tokenmill {

enum class Side { right, left };

struct Truncation {
  enum class Strategy { do_not_truncate, longest_first, only_first, only_second };

  Strategy strategy = Strategy::do_not_truncate;
  /// Special tokens included.
  std::size_t max_length = 0;
  Side side = Side::right;
  /// What is cut off becomes further rows, each repeating `stride` tokens of the one before.
  bool keeps_overflow = false;
  std::size_t stride = 0;
  /// When both texts are cut and the room is odd, slow tokenizers give the spare place to the first, and
  /// fast ones to the longer.
  bool favors_first = false;
};

/// The tokens that one row takes from each of its texts.
struct Truncated {
  Span texts[2];
};

/// Appends the rows of a text or a pair, given their numbers of tokens, in the order of `tokenizers`.
/// Throws std::invalid_argument if the strategy cannot reach the length.
void truncate(std::size_t first, std::optional<std::size_t> second, std::size_t special_count,
              const Truncation& truncation, std::vector<Truncated>& truncations);

}  // namespace tokenmill
