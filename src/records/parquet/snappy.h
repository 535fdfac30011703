#pragma once

#include <span>
#include <string_view>

namespace tokenmill::parquet {

/// Decompresses a raw Snappy block. Throws BadRecord unless that is sound and fills `into` exactly.
void decompress_snappy(std::string_view block, std::span<char> into);

}  // namespace tokenmill::parquet
