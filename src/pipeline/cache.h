#pragma once
// Where a build without an output puts its dataset.

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "store/cache_folder.h"

namespace tokenmill {

/// The cached datasets whose names start with `prefix`, in order.
std::vector<std::filesystem::path> cached_datasets(std::string_view prefix = "");

std::uint64_t folder_bytes(const std::filesystem::path& folder);

/// Removes the cached datasets and tokenizer images, and what broken builds have left. Running builds and
/// open readers go on. Returns the bytes freed.
std::uint64_t clear_cache();

}  // namespace tokenmill
