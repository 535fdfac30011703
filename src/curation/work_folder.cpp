#include "curation/work_folder.h"

#include "base/file.h"
#include "base/printable.h"
#include "store/remote/remote_store.h"
#include "tokenmill/error.h"

namespace tokenmill::curation {

void WorkFolder::put(const std::string& name, const std::filesystem::path& file) const {
  const std::string place = location_in(location_, name);
  if (is_url(place)) {
    RemoteStore::serving(place).put(file, place);
    std::filesystem::remove(file);
    return;
  }
  File::open(file).sync();
  std::filesystem::create_directories(std::filesystem::path(place).parent_path());
  rename_path(file, place);
}

ReadAt WorkFolder::open(const std::string& name) const {
  if (ReadAt file = files_at(location_)(name)) return file;
  throw DatasetError(printable(shown_location(location_in(location_, name))) + " is missing",
                     "Remove " + printable(shown_location(location_)) + ", and run the command again.");
}

FileSizes WorkFolder::list(const std::string& folder) const {
  return sizes_below(location_in(location_, folder));
}

void WorkFolder::remove_all() const {
  if (!is_url(location_)) {
    // Another shard may be removing it too.
    std::error_code ignored;
    std::filesystem::remove_all(location_, ignored);
    return;
  }
  for (const auto& [name, bytes] : sizes_below(location_))
    RemoteStore::serving(location_).remove(location_in(location_, name));
}

}  // namespace tokenmill::curation
