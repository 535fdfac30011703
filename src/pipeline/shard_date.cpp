#include "pipeline/shard_date.h"

#include <algorithm>

#include "store/remote/locations.h"
#include "store/remote/mirror.h"
#include "store/remote/remote_store.h"
#include "store/staging.h"

namespace tokenmill {

namespace {

namespace fs = std::filesystem;

/// Whether any shard is in the folder, finished or not.
bool holds_shards(const std::string& folder) {
  if (is_url(folder))
    return std::ranges::any_of(sizes_below(folder),
                               [](const auto& file) { return !file.first.starts_with('.'); });
  return std::ranges::any_of(fs::directory_iterator(folder), [](const fs::directory_entry& entry) {
    return entry.is_directory() &&
           entry.path().filename().native().find("tokenmill-date-") == std::string::npos;
  });
}

}  // namespace

std::string folder_of_shards(const std::string& output) {
  const std::string own =
      is_url(output) ? output.substr(0, output.find_last_not_of('/') + 1) : resolve_output(output).string();
  return own.substr(0, own.rfind('/') + 1);
}

void agree_on_date(const std::string& output, const std::string& key, jinja::Clock& clock) try {
  const bool is_remote = is_url(output);
  const std::string folder = folder_of_shards(output);
  const std::string file = location_in(folder, std::string(kHiddenPrefix) + "date-" + key);
  const std::string now = clock.text();
  // The date of an earlier day binds only as long as a shard may tell it.
  const auto is_binding = [&] {
    const std::optional<std::string> date = read_location(file);
    return date && (date->starts_with(now.substr(0, now.find('T'))) || holds_shards(folder));
  };
  if (!is_binding()) {
    const Staging staging(is_remote ? mirror_of(file) : fs::path(file), {});
    const fs::path draft = staging.scratch() / "date";
    replace_file(draft, now);
    staging.take_turn([&] {
      if (!is_binding()) is_remote ? RemoteStore::serving(file).put(draft, file) : rename_path(draft, file);
    });
  }
  clock.set(read_location(file).value_or(now));
  clock.is_agreed = true;
} catch (const fs::filesystem_error&) {
  return;
}

}  // namespace tokenmill
