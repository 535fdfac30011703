#pragma once

#include <string_view>

#include "tokenmill/build_options.h"

namespace tokenmill {

/// Reads "I/N". Throws std::invalid_argument.
Shard parse_shard(std::string_view text);

}  // namespace tokenmill
