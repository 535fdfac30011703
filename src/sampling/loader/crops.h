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
inline std::uint32_t crop_start(const RowSpan& row, std::uint32_t length, std::uint64_t seed,
                                std::uint64_t epoch, std::uint64_t shuffle_key) {
  constexpr std::uint64_t kCropDraws = ~std::uint64_t{0} - 2;
  return static_cast<std::uint32_t>(key_of({seed, kCropDraws, epoch, shuffle_key, row.row}) %
                                    (row.size - length + 1));
}

/// `out` holds the row span's numbers from `shift` on. Puts the row's first and last ones, which belong to
/// the added ids, in place of the row span's own.
template <typename T>
void restore_ends(const Sources& sources, const RowSpan& row_span, const ServedColumn& served,
                  std::size_t shift, T pad, T* out) {
  const std::size_t row_size = sources.row_size(row_span, served);
  if (row_span.size >= row_size) return;
  const AddedIds& added = sources.reader(row_span.source).manifest().added;
  const std::size_t head = added.prefix.size() - std::min(added.prefix.size(), shift);
  const std::size_t tail = added.suffix.size();
  copy_numbers(sources.read(row_span, served, shift, head), 0, head, out);
  copy_numbers(sources.read(row_span, served, row_size - tail), 0, tail, out + row_span.size - tail - shift);
  if (shift != 0) out[row_span.size - 1] = pad;
}

}  // namespace tokenmill
