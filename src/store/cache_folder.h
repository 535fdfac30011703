#pragma once

#include <filesystem>

#include "base/cache_root.h"

namespace tokenmill {

/// Where builds without an output, and copies of remote datasets, go.
inline std::filesystem::path cache_folder() { return cache_root() / "datasets"; }

/// Where the tokenizers of remote datasets go, each in a folder that is named by a hash of its files.
inline std::filesystem::path tokenizers_folder() { return cache_root() / "tokenizers"; }

/// Where loaders keep how many samples each chunk of a dataset gives.
inline std::filesystem::path counts_folder() { return cache_root() / "counts"; }

}  // namespace tokenmill
