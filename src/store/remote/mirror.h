#pragma once
// A remote dataset is read, and written, by way of a copy in the cache.

#include <filesystem>
#include <string>

#include "store/manifest.h"

namespace tokenmill {

/// Where the copy lies.
std::filesystem::path mirror_of(const std::string& url);

/// Brings the copy up to date, and returns its folder. A download goes on after the files that an earlier one
/// finished. Throws DatasetError if a file does not match its checksum.
std::filesystem::path fetch_dataset(const std::string& url);

/// Removes a dataset, local or remote, with all that is in its folder.
void remove_dataset(const std::string& location);

}  // namespace tokenmill
