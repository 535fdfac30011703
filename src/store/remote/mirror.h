#pragma once
// A remote dataset is read, and written, by way of a copy in the cache.

#include <filesystem>
#include <functional>
#include <string>

#include "store/manifest.h"

namespace tokenmill {

/// Where the copy lies.
std::filesystem::path mirror_of(const std::string& url);

/// Brings the copy up to date, and returns its folder. A download goes on after the files that an earlier one
/// finished. Throws DatasetError if a file does not match its checksum.
std::filesystem::path fetch_dataset(const std::string& url);

/// Throws unless `url` can be written to, and holds nothing but a dataset or the rest of a broken upload.
void check_remote_replaceable(const std::string& url);

/// Replaces the dataset at `url`. The old manifest goes first and the new one comes last, so readers never
/// take a mix for a dataset. `poll` may throw to stop the work.
void upload_dataset(const std::filesystem::path& folder, const std::string& url,
                    const std::function<void()>& poll);

/// Uploads the last part of `grown` from `folder`, and then that manifest in place of the one at `url`.
/// `poll` is called before each file, and may throw to stop the work.
void upload_part(const std::filesystem::path& folder, const Manifest& grown, const std::string& url,
                 const std::filesystem::path& scratch, const std::function<void()>& poll);

/// Removes a dataset, local or remote, with all that is in its folder.
void remove_dataset(const std::string& location);

}  // namespace tokenmill
