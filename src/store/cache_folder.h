#pragma once

#include <filesystem>

namespace tokenmill {

/// $TOKENMILL_CACHE, or tokenmill/ under $XDG_CACHE_HOME or ~/.cache; and under that, datasets/.
std::filesystem::path cache_folder();

}  // namespace tokenmill
