#include "base/publish_file.h"

#include <random>
#include <string>

#include "base/file.h"

namespace tokenmill {

void publish_file(const std::filesystem::path& path, std::span<const std::string_view> parts,
                  std::filesystem::perms most) {
  std::random_device random;
  const std::filesystem::path draft =
      path.string() + "." + std::to_string(random()) + std::to_string(random());
  std::error_code ignored;
  try {
    const File file = File::create(draft);
    std::filesystem::permissions(draft, ~most, std::filesystem::perm_options::remove, ignored);
    for (const std::string_view part : parts) file.write(part);
    rename_path(draft, path);
  } catch (const std::filesystem::filesystem_error&) {
    std::filesystem::remove(draft, ignored);
    throw;
  }
}

}  // namespace tokenmill
