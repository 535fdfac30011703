#include "store/upload/leftovers.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/printable.h"
#include "base/threads.h"
#include "store/outputs.h"
#include "store/upload/destination.h"
#include "store/upload/rebuilt_parts.h"
#include "store/upload/remote_buckets.h"
#include "store/upload/upload_store.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

/// How the names of an upload's hidden folders start. The last two are the UploadStore's.
constexpr std::array<std::string_view, 5> kWorkFolders{kAsidePrefix, kBucketsPrefix, kUnsplitUpload,
                                                       ".tokenmill-pieces-", ".tokenmill-draft"};

/// The folder in which a path leads into a hidden file or folder of tokenmill's, if it does.
std::optional<fs::path> folder_of_hidden(const fs::path& path) {
  fs::path folder;
  for (const fs::path& name : path) {
    if (name.native().starts_with(kHiddenPrefix)) return folder;
    folder /= name;
  }
  return std::nullopt;
}

/// Nothing for a manifest that describes no rows.
std::optional<Manifest> dataset_in(const std::string& text, const std::string& location) {
  const Json json = Json::parse(text);
  if (json.contains("splits") || json.contains("absent")) return std::nullopt;
  return Manifest::parse(text, shown_location(location));
}

/// What the datasets at `url` list. `known` has manifests that need not be fetched.
std::set<std::string> needed_files(const std::string& url, const ManifestTexts& known) {
  std::set<std::string> needed;
  std::vector<std::string> folders{""};
  for (std::size_t i = 0; i < folders.size(); ++i) {
    const Destination place{url, folders[i]};
    const auto found = known.find(place.name_of(kManifestFile));
    const auto text =
        found != known.end() ? found->second : manifest_text_at(i == 0 ? url : location_in(url, folders[i]));
    if (!text) continue;
    needed.insert(place.name_of(kManifestFile));
    if (!is_own_manifest(*text)) continue;
    if (const auto manifest = dataset_in(*text, place.url_of(kManifestFile))) {
      for (const auto& [name, checksum] : manifest->all_files()) needed.insert(place.name_of(name));
    } else if (i == 0) {
      std::ranges::copy(splits_named_in(*text), std::back_inserter(folders));
    }
  }
  return needed;
}

void remove_all(const std::string& url, const std::vector<std::string>& names) {
  parallel_for(names.size(), kMaxUploadRequests,
               [&](std::size_t i) { UploadStore::installed->remove(location_in(url, names[i])); });
}

/// Someone may have removed files by hand since.
bool has_files_of(const UploadMark& mark, const FileSizes& present) {
  return std::ranges::all_of(mark.manifests, [&](const auto& each) {
    const std::optional<Manifest> manifest = dataset_in(each.second, each.first);
    return !manifest || std::ranges::all_of(manifest->all_files(), [&](const auto& file) {
      const std::string name = fs::path(each.first).parent_path() / file.first;
      return !mark.files.contains(name) || present.contains(name);
    });
  });
}

/// Those that were made to wait for an upload, which will never be done.
void restore_manifests(const std::string& url, const UploadMark& mark, const FileSizes& present) {
  for (const fs::path path : mark.files) {
    if (path.filename() != kManifestFile || !present.contains(path.native())) continue;
    const std::string location = location_in(url, path.native());
    const std::optional<std::string> stored = read_location(location);
    const std::optional<std::string> text = manifest_in_force(parent_location(location), stored);
    if (text && text != stored) UploadStore::installed->write(*text, location);
  }
}

void settle_found(const std::string& url, UploadMark mark) {
  const FileSizes present = sizes_below(url);
  if (!has_files_of(mark, present)) {
    mark.manifests.clear();
    mark.write(url);
  }
  if (mark.manifests.empty()) restore_manifests(url, mark, present);
  settle_upload(url, mark, present);
}

}  // namespace

std::vector<std::string> replaceable_files(const std::string& url, const FileSizes& present) {
  std::set<std::string> own;
  const bool is_dataset = present.contains(kManifestFile) &&
                          is_own_manifest(read_location(location_in(url, kManifestFile)).value_or(""));
  for (const auto& [name, bytes] : present) {
    const Destination inner{url, fs::path(name).parent_path()};
    if (name == kUploadMarkFile || (is_dataset && name == inner.name_of(kUploadMarkFile))) {
      const auto mark = UploadMark::read(inner.folder.empty() ? url : location_in(url, inner.folder));
      for (const std::string& marked : mark.value_or(UploadMark()).files) own.insert(inner.name_of(marked));
    }
    if (!is_dataset || name != inner.name_of(kManifestFile)) continue;
    const std::string text = read_location(location_in(url, name)).value_or("");
    if (!is_own_manifest(text)) continue;
    own.insert(name);
    const std::optional<Manifest> manifest = dataset_in(text, location_in(url, name));
    for (const auto& [listed, file] : manifest ? manifest->all_files() : Checksums())
      own.insert(inner.name_of(listed));
  }
  std::vector<std::string> names;
  for (const auto& [name, bytes] : present) {
    if (!own.contains(name) && !folder_of_hidden(name)) {
      throw DatasetError(
          printable(shown_location(location_in(url, name))) + " is no part of a tokenmill dataset",
          "The output is replaced as a whole: move that away, or choose another output.");
    }
    if (name != kUploadMarkFile) names.push_back(name);
  }
  return names;
}

void check_remote_replaceable(const std::string& url) {
  if (is_web_url(url)) {
    throw std::invalid_argument(
        printable(shown_location(url)) +
        " cannot be an output, since a web server does not say what would be overwritten");
  }
  replaceable_files(url, sizes_below(url));
}

void settle_upload(const std::string& url, const UploadMark& mark, const FileSizes& present) {
  UploadStore& store = *UploadStore::installed;
  for (const auto& [path, text] : mark.manifests) store.write(text, location_in(url, path));
  // The hidden work in other folders is that of shards, which may be running.
  std::set<fs::path> folders{fs::path()};
  for (const std::string& name : mark.files) {
    if (!folder_of_hidden(name)) folders.insert(fs::path(name).parent_path());
  }
  const auto is_own = [&](const std::string& name) {
    const auto is_work = [&](std::string_view hidden) {
      const std::string start = (folder_of_hidden(name).value_or("") / hidden).native();
      return name.starts_with(start) && folders.contains(fs::path(start).parent_path());
    };
    return mark.files.contains(name) || std::ranges::any_of(kWorkFolders, is_work);
  };
  std::set<std::string> needed = needed_files(url, mark.manifests);
  if (std::ranges::any_of(present, [](const auto& file) { return file.first.starts_with(kAsidePrefix); }))
    needed.merge(files_kept_for_merge(url));
  for (const fs::path name : needed) {
    if (name.filename() == kManifestFile) folders.insert(name.parent_path());
  }
  std::vector<std::string> manifests;
  std::vector<std::string> others;
  for (const auto& [name, bytes] : present) {
    if (is_own(name) && !needed.contains(name))
      (fs::path(name).filename() == kManifestFile ? manifests : others).push_back(name);
  }
  remove_all(url, manifests);
  remove_all(url, others);
  for (const auto& [name, id] : store.unfinished(url)) {
    if (is_own(name)) store.abort(location_in(url, name), id);
  }
  store.remove(location_in(url, kUploadMarkFile));
}

void finish_upload(const std::string& url) {
  if (const auto mark = UploadMark::read(url); mark && !mark->manifests.empty()) settle_found(url, *mark);
}

void discard_upload(const std::string& url) {
  // Another process may have removed the mark, and this one sent more pieces afterwards.
  if (UploadStore::installed->piece_bytes(url) != 0)
    settle_found(url, UploadMark::read(url).value_or(UploadMark()));
}

void remove_remote_dataset(const std::string& url) {
  UploadStore& store = *UploadStore::installed;
  const FileSizes present = sizes_below(url);
  const std::vector<std::string> names = replaceable_files(url, present);
  if (present.empty()) return;
  if (store.piece_bytes(url) == 0) return store.commit(url, {}, names);
  // The mark shows the files to be a dataset's once its manifest has gone.
  UploadMark mark{UploadMark::read(url).value_or(UploadMark()).files, {}};
  mark.files.insert(names.begin(), names.end());
  mark.write(url);
  store.remove(location_in(url, kManifestFile));
  settle_upload(url, mark, present);
}

}  // namespace tokenmill
