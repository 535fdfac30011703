#pragma once

#include <span>

#include "store/sources.h"

namespace tokenmill {

/// Throws DatasetError unless the shards that each took a slice of one input saw the same content. Where the
/// file system's word does not settle that, the file is read, if it is here.
void check_one_version(std::span<const Source> slices);

}  // namespace tokenmill
