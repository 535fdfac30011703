#pragma once
// Parts of rows that are too long: where a random one starts, and the special ids that it keeps.

#include <algorithm>
#include <cstdint>

#include "base/permutation.h"
#include "sampling/loader/sources.h"
#include "sampling/numbers.h"
#include "store/manifest.h"

namespace tokenmill {

/// Where `length` tokens of a longer row start: uniform over all places that fit.
inline std::uint32_t crop_start(const Piece& row, std::uint32_t length, std::uint64_t seed,
                                std::uint64_t epoch) {
  constexpr std::uint64_t kCropDraws = ~std::uint64_t{0} - 2;
  return static_cast<std::uint32_t>(key_of({seed, kCropDraws, epoch, row.source, row.row}) %
                                    (row.size - length + 1));
}

/// `out` holds the piece's numbers from `shift` on. Puts the row's first and last ones, which belong to the
/// added ids, in place of the piece's own.
template <typename T>
void restore_ends(const Cell& row, const Piece& piece, const AddedIds& added, std::size_t shift, T pad,
                  T* out) {
  if (piece.size >= row.size) return;
  const std::size_t head = added.prefix.size();
  const std::size_t tail = added.suffix.size();
  copy_numbers(row, shift, head - std::min(head, shift), out);
  copy_numbers(row, row.size - tail, tail, out + piece.size - tail - shift);
  if (shift != 0) out[piece.size - 1] = pad;
}

}  // namespace tokenmill
