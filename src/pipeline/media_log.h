#pragma once
// A dataset keeps the log of the media files that its records name, and is reused while they are the same.

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "store/append_file.h"
#include "store/manifest.h"

namespace tokenmill {

inline constexpr std::string_view kMediaLog = "media.log";

/// Adds a build's log to the finished dataset in `folder`.
void keep_media_log(AppendFile& log, const std::filesystem::path& folder);

/// From a dataset to a split of it, if there is one.
void copy_media_log(const std::filesystem::path& whole, const std::filesystem::path& split);

/// For a dataset, local or remote, whose encoder takes media. Throws DatasetError.
bool are_media_unchanged(const std::string& location, const Manifest& manifest,
                         const std::function<void()>& poll);

/// Throws DataError if a file that the rows of any part were counted from has been edited since.
void check_media_unedited(const std::string& location, const Manifest& manifest,
                          const std::function<void()>& poll);

}  // namespace tokenmill
