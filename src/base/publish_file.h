#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace tokenmill {

/// Writes the parts beside `path` and renames the result, without a sync. Several processes may do so at
/// once, and an old file that is a link or is mapped is not written through. `most` limits the permissions.
void publish_file(const std::filesystem::path& path, std::span<const std::string_view> parts,
                  std::filesystem::perms most = std::filesystem::perms::all);

}  // namespace tokenmill
