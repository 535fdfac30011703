#pragma once

#include <cstddef>
#include <cstdint>

#include "store/stored_dataset.h"

namespace tokenmill {

/// Throws DatasetError if `cell`, a part of the row, is of ids or a chat's labels and has a number that no
/// token can have. Without a tokenizer those are the negative numbers, and the 65,535 that erased storage
/// reads as.
void check_id_range(const StoredDataset& dataset, std::uint64_t row, std::size_t column, const Cell& cell);

/// The limit that it uses.
std::uint64_t id_limit_of(const StoredDataset& dataset, Dtype dtype);

/// The number that may stand among the ids without being a token's: kMediumId in chats with media, or else 0.
std::int32_t spare_id_of(const Manifest& manifest);

/// Whether all numbers are `spare`, or integers from 0 to `limit` - 1.
bool are_below(const Cell& cell, std::uint64_t limit, std::int32_t spare = 0);

/// The first number that check_id_range() would refuse.
std::optional<std::int64_t> find_wrong_id(const StoredDataset& dataset, std::size_t column, const Cell& cell);

}  // namespace tokenmill
