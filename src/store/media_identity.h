#pragma once

#include <cstdint>
#include <string_view>

#include "store/dataset_reader.h"

namespace tokenmill {

/// A hash of which images, videos and sounds a row has: their paths, or the bytes that its record held. It is
/// `seed` for a row without any. Relative paths start at `folder`.
std::uint64_t hash_of_media(const DatasetReader& reader, std::uint64_t row, std::uint64_t seed,
                            std::string_view folder = {});

}  // namespace tokenmill
