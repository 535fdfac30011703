#include "base/access.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <string>
#include <tuple>

namespace tokenmill {

void copy_access(const std::filesystem::path& from, const std::filesystem::path& to,
                 std::filesystem::perms extra) {
  struct stat old{};
  struct stat own{};
  if (stat(from.c_str(), &old) != 0 || stat(to.c_str(), &own) != 0 ||
      S_ISDIR(old.st_mode) != S_ISDIR(own.st_mode))
    return;
  mode_t mode = (old.st_mode & ALLPERMS) | static_cast<mode_t>(extra);
  // Only root may keep the owner too.
  if (chown(to.c_str(), old.st_uid, old.st_gid) != 0 && chown(to.c_str(), own.st_uid, old.st_gid) != 0)
    mode &= ~static_cast<mode_t>(S_IRWXG | S_ISGID);
  // Under an access control list, the group's bits are its mask, and alone they would let the whole group in.
  for (const char* name : {"system.posix_acl_access", "system.posix_acl_default"}) {
    constexpr std::size_t kMaxAttributeBytes = std::size_t{64} << 10;
    std::string list(kMaxAttributeBytes, '\0');
    const ssize_t size = getxattr(from.c_str(), name, list.data(), list.size());
    std::ignore = size > 0 ? setxattr(to.c_str(), name, list.data(), static_cast<std::size_t>(size), 0)
                           : removexattr(to.c_str(), name);
  }
  std::ignore = chmod(to.c_str(), mode);
}

void copy_access_below(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (!std::filesystem::is_directory(from)) return;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(to)) {
    const std::filesystem::path old = from / entry.path().filename();
    if (entry.is_directory()) copy_access_below(old, entry);
    // Its owner must be able to replace it.
    copy_access(entry.is_directory() && !std::filesystem::exists(old) ? from : old, entry,
                entry.is_directory() ? std::filesystem::perms::owner_all : std::filesystem::perms::none);
  }
}

}  // namespace tokenmill
