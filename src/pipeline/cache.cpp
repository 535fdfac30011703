#include "pipeline/cache.h"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "store/manifest.h"
#include "store/staging.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

fs::path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<fs::path> entries() {
  std::error_code absent;
  std::vector<fs::path> paths(fs::directory_iterator(cache_folder(), absent), {});
  std::ranges::sort(paths);
  return paths;
}

class InUse : public std::exception {};

}  // namespace

fs::path cache_folder() {
  if (const fs::path own = from_environment("TOKENMILL_CACHE"); !own.empty()) return own / "datasets";
  if (const fs::path xdg = from_environment("XDG_CACHE_HOME"); xdg.is_absolute())
    return xdg / "tokenmill/datasets";
  if (const fs::path home = from_environment("HOME"); !home.empty())
    return home / ".cache/tokenmill/datasets";
  throw Error("there is no cache folder, since HOME is not set", "Set TOKENMILL_CACHE, or name an output.");
}

std::vector<fs::path> cached_datasets(std::string_view prefix) {
  std::vector<fs::path> paths = entries();
  std::erase_if(paths, [&](const fs::path& path) {
    const std::string name = path.filename();
    return name.starts_with('.') || !name.starts_with(prefix) || !is_dataset_folder(path);
  });
  return paths;
}

std::uint64_t folder_bytes(const fs::path& folder) {
  std::uint64_t bytes = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) bytes += entry.file_size();
  }
  return bytes;
}

std::uint64_t clear_cache() {
  std::uint64_t freed = 0;
  for (const fs::path& path : entries()) {
    const fs::path output = Staging::output_of(path).value_or(path);
    if (output == path && !is_dataset_folder(path)) continue;
    try {
      const Staging staging(output, [] { throw InUse(); });
      // Renamed first, so that no reader meets half a dataset.
      if (output == path) rename_path(path, staging.scratch() / "removed");
      freed += folder_bytes(staging.scratch());
    } catch (const InUse&) {
      continue;
    }
  }
  return freed;
}

}  // namespace tokenmill
