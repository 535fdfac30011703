#include "pipeline/shard_date.h"

#include "base/text.h"
#include "store/remote/locations.h"
#include "store/remote/mirror.h"
#include "store/remote/remote_store.h"
#include "store/staging.h"

namespace tokenmill {

std::string agree_on_date(const std::string& output, const std::string& key, const std::string& now) {
  const bool is_remote = is_url(output);
  const std::string own =
      is_remote ? output.substr(0, output.find_last_not_of('/') + 1) : resolve_output(output).string();
  const std::string file =
      location_in(own.substr(0, own.rfind('/') + 1), std::string(kHiddenPrefix) + "date-" + key);
  if (const std::optional<std::string> agreed = read_location(file)) return *agreed;

  const Staging staging(is_remote ? mirror_of(file) : std::filesystem::path(file), {});
  const std::filesystem::path draft = staging.scratch() / "date";
  replace_file(draft, now);
  staging.take_turn([&] {
    if (read_location(file)) return;
    is_remote ? RemoteStore::serving(file).put(draft, file) : rename_path(draft, file);
  });
  return read_location(file).value_or(now);
}

}  // namespace tokenmill
