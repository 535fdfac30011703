#include "store/remote/mirror.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/printable.h"
#include "base/text.h"
#include "store/append_file.h"
#include "store/cache_folder.h"
#include "store/remote/locations.h"
#include "store/remote/remote_store.h"
#include "store/staging.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// Lists the files that an upload is about to write or remove, so that the next one knows them for its own.
constexpr std::string_view kUploadMark = ".tokenmill-upload";

bool is_mirror_of(const fs::path& folder, const std::string& text, const Manifest& manifest) {
  return read_location(folder / kManifestFile) == text && !first_missing(manifest, sizes_below(folder));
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

/// The files of the datasets at `url`, and those of a broken upload. Throws DatasetError if there are others.
std::vector<std::string> replaceable_files(const std::string& url) {
  if (is_web_url(url)) {
    throw std::invalid_argument(
        printable(shown_location(url)) +
        " cannot be an output, since a web server does not say what would be overwritten");
  }
  const FileSizes present = sizes_below(url);
  Checksums own;
  if (present.contains(kUploadMark)) {
    own[std::string(kUploadMark)];
    const Json names = Json::parse(read_location(location_in(url, kUploadMark)).value_or("[]"));
    for (const Json& name : names.as_array()) own[name.as_string()];
  }
  const bool is_dataset = present.contains(kManifestFile) && is_dataset_at(url);
  std::vector<std::string> names;
  for (const auto& [name, bytes] : present) {
    const fs::path inner = fs::path(name).parent_path();
    if (!is_dataset || fs::path(name).filename() != kManifestFile) continue;
    const std::string text = read_location(location_in(url, name)).value_or("");
    if (!is_own_manifest(text)) continue;
    own[name];
    if (Json::parse(text).contains("splits")) continue;
    for (const auto& [listed, file] :
         Manifest::parse(text, shown_location(location_in(url, name))).all_files())
      own[inner / listed];
  }
  for (const auto& [name, bytes] : present) {
    if (!own.contains(name) && !name.starts_with(kHiddenPrefix)) {
      throw DatasetError(
          printable(shown_location(location_in(url, name))) + " is no part of a tokenmill dataset",
          "The output is replaced as a whole: move that away, or choose another output.");
    }
    if (name != kUploadMark) names.push_back(name);
  }
  return names;
}

/// Columns come before the manifests that list them, and the top manifest comes last.
void sort_for_upload(std::vector<std::string>& names) {
  std::ranges::stable_sort(names, {}, [](const std::string& name) {
    return (fs::path(name).filename() == kManifestFile ? 1 : 0) + (name == kManifestFile ? 1 : 0);
  });
}

}  // namespace

fs::path mirror_of(const std::string& url) {
  const std::string shown = shown_location(url);
  return resolve_output(cache_folder() / ("remote-" + hash128(trim(shown, "/")).substr(0, 16)));
}

fs::path fetch_dataset(const std::string& url) {
  const std::string shown = shown_location(url);
  const std::optional<std::string> text = read_location(location_in(url, kManifestFile));
  if (!text) throw DatasetError(printable(shown) + " is not a dataset: it has no manifest.json");
  const Manifest manifest = Manifest::parse(*text, location_in(shown, kManifestFile));
  if (!matches_checksum(*text))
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
  for (const auto& [name, checksum] : manifest.all_files()) {
    if (!fs::exists(staging.folder() / name))
      download(location_in(url, name), checksum, staging, staging.folder() / name);
  }
  replace_file(staging.folder() / kManifestFile, *text);
  staging.publish_as(place);
  return place;
}

void check_remote_replaceable(const std::string& url) { replaceable_files(url); }

void upload_dataset(const fs::path& folder, const std::string& url, const std::function<void()>& poll) {
  RemoteStore& store = RemoteStore::serving(url);
  // No build or download may replace the folder meanwhile.
  const Staging staging(folder, poll);
  const FileSizes files = sizes_below(folder);
  std::vector<std::string> old = replaceable_files(url);
  std::vector<std::string> names;
  for (const auto& [name, bytes] : files) names.push_back(name);
  sort_for_upload(old);
  sort_for_upload(names);

  Json::Array marked(names.begin(), names.end());
  marked.insert(marked.end(), old.begin(), old.end());
  replace_file(staging.scratch() / kUploadMark, Json(marked).dump());
  store.put(staging.scratch() / kUploadMark, location_in(url, kUploadMark));
  std::ranges::reverse(old);
  for (const std::string& name : old) {
    if (fs::path(name).filename() == kManifestFile || !files.contains(name))
      store.remove(location_in(url, name));
  }
  for (const std::string& name : names) {
    poll();
    store.put(folder / name, location_in(url, name));
  }
  store.remove(location_in(url, kUploadMark));
}

void upload_part(const fs::path& folder, const Manifest& grown, const std::string& url,
                 const fs::path& scratch, const std::function<void()>& poll) {
  RemoteStore& store = RemoteStore::serving(url);
  const Part& part = grown.parts.back();
  Json marked = Json::array();
  for (const auto& [name, checksum] : part.files) marked.push_back(part.folder + "/" + name);
  replace_file(scratch / kUploadMark, marked.dump());
  replace_file(scratch / kManifestFile, grown.dump());
  store.put(scratch / kUploadMark, location_in(url, kUploadMark));
  for (const auto& [name, checksum] : part.files) {
    poll();
    store.put(folder / name, location_in(url, part.folder + "/" + name));
  }
  poll();
  store.put(scratch / kManifestFile, location_in(url, kManifestFile));
  store.remove(location_in(url, kUploadMark));
}

void remove_dataset(const std::string& location) {
  if (is_url(location)) {
    RemoteStore& store = RemoteStore::serving(location);
    // The manifest goes last, since it is what shows the rest to be a dataset's.
    std::vector<std::string> names = replaceable_files(location);
    sort_for_upload(names);
    for (const std::string& name : names) store.remove(location_in(location, name));
    return;
  }
  const fs::path place = resolve_output(location);
  const Staging staging(place, {});
  check_replaceable(place);
  // Renamed first, so that no reader meets half a dataset.
  if (fs::exists(place)) rename_path(place, staging.scratch() / "removed");
}

}  // namespace tokenmill
