#pragma once

#include <cstdint>
#include <span>

#include "base/json.h"
#include "tokenmill/loader.h"

namespace tokenmill {

/// Checks the options, and fills in `batch_size`, `padding`, `overflow`, `keep_ends`, `pad_id` and
/// `drop_last`. Throws std::invalid_argument.
LoaderOptions with_defaults(LoaderOptions options, std::span<const WeightedDataset> mix);

/// The options that decide which samples an epoch has, and in what order.
Json order_options(const LoaderOptions& options);

}  // namespace tokenmill
