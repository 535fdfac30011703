#include "pipeline/cache.h"

#include <sys/stat.h>

#include <algorithm>
#include <string>

#include "io/disk_cache.h"
#include "store/excerpts.h"
#include "store/manifest.h"
#include "store/staging.h"
#include "tokenizer/compiled/compiled_tables.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries() {
  std::error_code absent;
  std::vector<fs::path> paths(fs::directory_iterator(cache_folder(), absent), {});
  std::ranges::sort(paths);
  return paths;
}

/// Anything else is not ours.
bool is_named_by_hash(const fs::path& path) {
  const std::string name = path.filename();
  return name.size() == 32 && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

class InUse : public std::exception {};

}  // namespace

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
  std::uint64_t freed = clear_compiled();
  std::error_code absent;
  for (const fs::path& folder : {counts_folder(), excerpts_folder()}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
      if (!is_named_by_hash(entry)) continue;
      const std::uint64_t bytes = entry.file_size(absent);
      if (!absent && fs::remove(entry, absent)) freed += bytes;
    }
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(tokenizers_folder(), absent)) {
    if (!is_named_by_hash(entry) || !entry.is_directory()) continue;
    freed += folder_bytes(entry);
    fs::remove_all(entry, absent);
  }
  // By name, since the cache's folder may be one where the user has ms-swift itself.
  for (const fs::directory_entry& version : fs::directory_iterator(cache_root() / "ms-swift", absent)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(version, absent)) {
      if (entry.path().extension() != ".json" || !is_named_by_hash(entry.path().stem())) continue;
      const std::uint64_t bytes = entry.file_size(absent);
      if (!absent && fs::remove(entry, absent)) freed += bytes;
    }
  }
  // It is sparse, and those who have it open go on unharmed.
  if (struct stat status{}; stat(DiskCache::path().c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
                            fs::remove(DiskCache::path(), absent))
    freed += static_cast<std::uint64_t>(status.st_blocks) * 512;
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
