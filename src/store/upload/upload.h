#pragma once
// Publishing at a URL. Wherever the process is killed, readers find the old datasets or the new ones.
// `poll` is called between the files and before the last step, and may throw to stop the work.

#include <filesystem>
#include <functional>
#include <string>

#include "store/manifest.h"
#include "store/upload/destination.h"

namespace tokenmill {

/// Replaces all that is at `url` with the dataset, or the folder of splits, that was written for it in
/// `folder`.
void upload_dataset(const std::filesystem::path& folder, const std::string& url,
                    const std::function<void()>& poll);

/// Gives the dataset at `url` a new manifest, which lists its parts and perhaps more. `folder` has the files
/// that are new, and was written for `destination`.
void upload_additions(const std::filesystem::path& folder, const Checksums& files,
                      const Destination& destination, const Manifest& manifest,
                      const std::function<void()>& poll);

/// Makes a dataset readable in a hidden folder of an output, until the upload to that output ends. Returns
/// its URL.
std::string upload_interim(const std::filesystem::path& folder, const Destination& destination,
                           const std::function<void()>& poll);

}  // namespace tokenmill
