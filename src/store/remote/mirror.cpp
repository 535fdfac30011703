#include "store/remote/mirror.h"

#include <map>

#include "base/buffer.h"
#include "base/printable.h"
#include "base/text.h"
#include "store/append_file.h"
#include "store/cache_folder.h"
#include "store/remote/locations.h"
#include "store/remote/remote_store.h"
#include "store/staging.h"
#include "store/upload/leftovers.h"
#include "store/upload/rebuilt_parts.h"
#include "store/upload/upload_mark.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

bool is_mirror_of(const fs::path& folder, const std::string& text, const Manifest& manifest) {
  return read_location(folder / kManifestFile) == text && !first_missing(manifest, sizes_below(folder));
}

/// Where the files of parts that have been built anew are now, by the names that the manifest gives them.
std::map<std::string, std::string> files_set_aside(const std::string& url, const Manifest& manifest) {
  Manifest followed = manifest;
  follow_flagged_parts(url, followed);
  std::map<std::string, std::string> names;
  for (std::size_t i = 0; i < manifest.parts.size(); ++i) {
    const fs::path folder = manifest.parts[i].folder;
    const fs::path aside = followed.parts[i].folder;
    if (aside == folder) continue;
    for (const auto& [name, checksum] : manifest.parts[i].files) names[folder / name] = aside / name;
  }
  return names;
}

/// The file gets its name only once it is checked.
void download(const std::string& url, const Checksum& expected, const Staging& staging,
              const fs::path& path) {
  constexpr std::size_t kBlock = std::size_t{1} << 20;
  const std::string shown = printable(shown_location(url));
  const char* const remedy =
      "The dataset is damaged, or is being replaced. Try again, or build it with ‹--force›.";
  AppendFile file(staging.scratch() / "partial");
  if (expected.bytes != 0) {
    RemoteStore& store = RemoteStore::serving(url);
    const std::optional<RemoteFile> remote = store.find(url);
    if (!remote) throw DatasetError(shown + " is missing", remedy);
    const ReadAt read_at = store.open(*remote);
    Buffer<char> block;
    for (std::size_t count = kBlock; count == kBlock && file.size() <= expected.bytes;) {
      char* const bytes = block.prepare(kBlock);
      count = read_at({bytes, kBlock}, file.size());
      file.append({bytes, count});
    }
  }
  Checksums found;
  file.finish(found);
  if (found.begin()->second.xxh128 != expected.xxh128)
    throw DatasetError(shown + " does not match its checksum", remedy);
  file.file().sync();
  fs::create_directories(path.parent_path());
  rename_path(file.file().path(), path);
}

}  // namespace

fs::path mirror_of(const std::string& url) {
  const std::string shown = shown_location(url);
  return resolve_output(cache_folder() / ("remote-" + hash128(trim(shown, "/")).substr(0, 16)));
}

fs::path fetch_dataset(const std::string& url) {
  const std::string shown = shown_location(url);
  const std::optional<std::string> text = manifest_text_at(url);
  if (!text) throw DatasetError(printable(shown) + " is not a dataset: it has no manifest.json");
  const Manifest manifest = Manifest::parse(*text, location_in(shown, kManifestFile));
  if (ends_with_checksum(*text) && !matches_checksum(*text))
    throw DatasetError(printable(location_in(shown, kManifestFile)) + " does not match its checksum");
  fs::path place = mirror_of(url);
  if (is_mirror_of(place, *text, manifest)) return place;

  Staging staging(place, {});
  if (is_mirror_of(place, *text, manifest)) return place;
  const fs::path wanted = staging.scratch() / "wanted.json";
  if (read_location(wanted) != text) {
    staging.clear();
    replace_file(wanted, *text);
  }
  staging.keep(true);
  const std::map<std::string, std::string> aside = files_set_aside(url, manifest);
  for (const auto& [name, checksum] : manifest.all_files()) {
    const std::string& stored = aside.contains(name) ? aside.at(name) : name;
    if (!fs::exists(staging.folder() / name))
      download(location_in(url, stored), checksum, staging, staging.folder() / name);
  }
  replace_file(staging.folder() / kManifestFile, *text);
  staging.publish_as(place);
  return place;
}

void remove_dataset(const std::string& location) {
  if (is_url(location)) return remove_remote_dataset(location);
  const fs::path place = resolve_output(location);
  const Staging staging(place, {});
  check_replaceable(place);
  // Renamed first, so that no reader meets half a dataset.
  if (fs::exists(place)) rename_path(place, staging.scratch() / "removed");
}

}  // namespace tokenmill
