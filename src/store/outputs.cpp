#include "store/outputs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/file.h"
#include "base/printable.h"
#include "store/manifest.h"
#include "store/remote/locations.h"
#include "store/remote/url.h"
#include "store/stored_dataset.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

// The manifest is read loosely here, since a damaged dataset can still be replaced.
Json loose_manifest(const fs::path& folder) {
  return is_dataset_folder(folder) ? Json::parse(read_file(folder / kManifestFile)) : Json();
}

Json::Array items_in(const Json& list) { return list.is_array() ? list.as_array() : Json::Array(); }

/// The files that a folder's manifest lists, and the folders on the way to them.
class OwnPaths {
 public:
  explicit OwnPaths(const fs::path& folder) {
    const Json manifest = loose_manifest(folder);
    add(kManifestFile);
    add_files(".", manifest["files"]);
    add_files(kTokenizerFolder, manifest["tokenizer"]["files"]);
    for (const Json& part : items_in(manifest["parts"])) {
      if (!part["folder"].is_string()) continue;
      const fs::path inner = part["folder"].as_string();
      add_files(inner, part["files"]);
      // Megatron keeps its index of a column's samples here. It would be stale after a rebuild.
      for (const Json& column : items_in(manifest["columns"])) {
        if (column["name"].is_string()) caches_.insert(add(inner / column["name"].as_string() / "cache"));
      }
    }
    for (const std::string& split : splits_in(folder)) {
      for (const char* ending : {"", ".npy", ".safetensors"}) add(split + ending);
    }
  }

  bool contains(const fs::path& path) const { return paths_.contains(path); }
  bool is_cache(const fs::path& path) const { return caches_.contains(path); }

 private:
  fs::path add(const fs::path& path) {
    const fs::path normal = path.lexically_normal();
    for (fs::path each = normal; each.has_relative_path(); each = each.parent_path()) paths_.insert(each);
    return normal;
  }
  void add_files(const fs::path& folder, const Json& files) {
    for (const auto& [name, checksum] : files.is_object() ? files.as_object() : Json::Object())
      add(folder / name);
  }

  std::set<fs::path> paths_;
  std::set<fs::path> caches_;
};

void check_holds_only(const OwnPaths& own, const fs::path& output, const fs::path& inner) {
  for (const fs::directory_entry& entry : fs::directory_iterator(output / inner)) {
    const std::string name = entry.path().filename();
    if (name == ".DS_Store" || name.starts_with(".nfs") || own.is_cache(inner / name)) continue;
    if (!own.contains(inner / name)) {
      throw DatasetError(
          printable(entry.path().string()) + " is no part of the dataset, and would be lost with it",
          "The output is replaced as a whole: move that away, or choose another output.");
    }
    if (!entry.is_directory() || entry.is_symlink()) continue;
    is_dataset_folder(entry) ? check_replaceable(entry) : check_holds_only(own, output, inner / name);
  }
}

bool is_in_dataset(const fs::path& path) {
  if (fs::exists(path) && find_pair(path)) return true;
  const auto is_own = [](const fs::path& entry) {
    return is_dataset_folder(entry.parent_path()) && OwnPaths(entry.parent_path()).contains(entry.filename());
  };
  // Files lie up to one folder deep: the tokenizer's, and those of parts. A split is a dataset itself.
  return is_own(path) || (is_own(path.parent_path()) && !is_dataset_folder(path.parent_path()));
}

/// A source's name is relative to where the build ran, so its own name and size tell it too.
bool is_source(const fs::path& file, const StoredDataset& dataset) {
  if (!fs::is_regular_file(file)) return false;
  const std::uint64_t bytes = fs::file_size(file);
  const auto is_it = [&](const Source& source) {
    std::error_code absent;
    const fs::path name = source.name;
    return fs::equivalent(name, file, absent) ||
           (name.filename() == file.filename() && source.bytes == bytes && name.is_relative() &&
            !fs::exists(name, absent));
  };
  return std::ranges::any_of(dataset.parts,
                             [&](const auto& part) { return std::ranges::any_of(part->sources(), is_it); });
}

}  // namespace

std::vector<std::string> splits_in(const fs::path& folder) {
  std::vector<std::string> names;
  for (const Json& split : items_in(loose_manifest(folder)["splits"])) {
    if (split.is_string() && is_column_name(split.as_string()) && !split.as_string().starts_with('.')) {
      names.push_back(split.as_string());
    }
  }
  return names;
}

void check_local(const fs::path& output) {
  if (!is_url(output.native())) return;
  throw std::invalid_argument(printable(shown_location(output.native())) +
                              " is a URL, and only build and merge write to those");
}

void check_replaceable(const fs::path& output) {
  if (!fs::exists(output) || (fs::is_directory(output) && fs::is_empty(output))) return;
  if (!is_dataset_folder(output)) {
    throw DatasetError(printable(output.string()) + " exists and is not a tokenmill dataset",
                       "It is never overwritten: choose another output, or remove it yourself.");
  }
  check_holds_only(OwnPaths(output), output, {});
}

void check_holds_no_datasets(const std::string& output) {
  const std::string text = read_location(location_in(output, kManifestFile)).value_or("");
  const Json manifest = is_own_manifest(text) ? Json::parse(text) : Json();
  // The parts of a build, which has a key, are its shards.
  if (manifest["build"].contains("key")) return;
  const auto is_apart = [](const Json& part) { return part["folder"].string_or(".") != "."; };
  if (std::ranges::none_of(items_in(manifest["parts"]), is_apart)) return;
  throw DatasetError("the parts of " + printable(shown_location(output)) + " are datasets of their own",
                     "They are never overwritten: choose another output, or remove them yourself.");
}

void check_can_be_swapped(const fs::path& output) {
  struct statx status{};
  if (statx(AT_FDCWD, output.c_str(), 0, 0, &status) != 0) return;
  const bool is_mount_point = (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  std::error_code gone;
  if (!is_mount_point && !fs::equivalent(output, ".", gone)) return;
  throw DatasetError(printable(output.string()) +
                         (is_mount_point ? " is a mount point" : " is the current folder") +
                         ", and an output is replaced as a whole",
                     "Name a folder inside it, such as " + printable((output / "dataset").string()) + ".");
}

void check_output_folder(const fs::path& output) {
  check_replaceable(output);
  check_holds_no_datasets(output);
}

void check_not_in_dataset(const fs::path& file) {
  check_local(file);
  if (is_in_dataset(fs::weakly_canonical(fs::absolute(file))))
    throw std::invalid_argument(printable(file.string()) + " is a part of a dataset; choose another output");
}

void check_sparing(const fs::path& file, const Dataset& origin) {
  check_not_in_dataset(file);
  const std::string shown = printable(file.string());
  if (is_source(file, origin.stored()))
    throw std::invalid_argument(shown + " is a file that the dataset was built from; choose another output");
}

}  // namespace tokenmill
