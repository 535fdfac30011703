#pragma once

#include <filesystem>

namespace tokenmill {

/// $TOKENMILL_CACHE, or tokenmill/ under $XDG_CACHE_HOME or ~/.cache. Throws Error if none is set.
std::filesystem::path cache_root();

}  // namespace tokenmill
