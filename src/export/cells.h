#pragma once
// From stored cells to the numbers of another format.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "export/split.h"

namespace tokenmill::exporting {

using Bytes = Buffer<char>;

template <typename T>
void append_number(Bytes& out, T number) {
  out.append({reinterpret_cast<const char*>(&number), sizeof(T)});
}

/// Appends a cell of the given row as uint16 or int32. Throws Error for a number that this would change.
void append_integers(const Split& split, std::uint64_t row, const Cell& cell, Dtype dtype, Bytes& out);

/// The same for the ids of row spans, none of which may be negative.
void append_ids(const Split& split, std::span<const RowSpan> spans, Dtype dtype, Bytes& out);

/// Appends a byte for each token: 1 if it is trained, as all are without a column of `labels`. Throws Error
/// for a label that is not its token's id, since a mask cannot say that.
void append_mask(const Split& split, const RowSpan& span, std::optional<std::size_t> labels, Bytes& out);

/// uint16 if that holds all ids that the dataset may have, and else int32.
Dtype narrowest_dtype(const Dataset& dataset);

}  // namespace tokenmill::exporting
