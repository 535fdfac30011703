#pragma once
// A remote dataset that was merged in place goes on serving its parts' old files while those are built anew.

#include <set>
#include <string>
#include <string_view>

#include "store/manifest.h"

namespace tokenmill {

/// Lies beside the merged manifest from the first such build until the next merge. It spares readers a look
/// into each of thousands of parts at other times.
inline constexpr std::string_view kRebuiltFlagFile = ".tokenmill-rebuilt";

/// The names under which the dataset at `url` must keep old files for a merge in the folder above.
std::set<std::string> files_kept_for_merge(const std::string& url);

/// Only a merge in place has files that belong to no part.
inline bool may_have_rebuilt_parts(const Manifest& manifest) { return !manifest.files.empty(); }

/// Leads the parts that have been built anew to the files that they have kept. `folder` is a path or a URL.
void follow_rebuilt_parts(const std::string& folder, Manifest& manifest);
/// The same, unless the flag is absent.
void follow_flagged_parts(const std::string& folder, Manifest& manifest);

}  // namespace tokenmill
