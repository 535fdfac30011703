#pragma once

#include <filesystem>

namespace tokenmill {

/// Gives `to` the group, the access control lists and the mode of `from`, plus the `extra` permissions. If
/// this process may not give that group, the group gets no access. It does nothing if `from` is absent, or
/// where the file system has no such settings.
void copy_access(const std::filesystem::path& from, const std::filesystem::path& to,
                 std::filesystem::perms extra = std::filesystem::perms::none);

/// The same for all that two folders hold under one name. A folder that is new gets the access of the one it
/// is in.
void copy_access_below(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace tokenmill
