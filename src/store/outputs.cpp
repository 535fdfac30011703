#include "store/outputs.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/file.h"
#include "base/printable.h"
#include "store/manifest.h"
#include "store/remote/locations.h"
#include "store/remote/url.h"
#include "store/replace.h"
#include "store/stored_dataset.h"
#include "store/upload/upload_mark.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

// The manifest is read loosely here, since a damaged dataset can still be replaced.
std::string loose_text(const fs::path& folder) {
  if (is_url(folder.native())) return manifest_text_at(folder).value_or("");
  return is_dataset_folder(folder) ? manifest_in_force(folder, read_file(folder / kManifestFile)).value_or("")
                                   : "";
}

Json loose_manifest(const fs::path& folder) {
  const std::string text = loose_text(folder);
  return is_own_manifest(text) ? Json::parse(text) : Json();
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
      add(split);
      // Only a set of samples has an entry of its own, and may have been exported beside its folder.
      if (!manifest[split].is_object()) continue;
      for (const char* ending : {".npy", ".safetensors"}) add(split + ending);
    }
  }

  const std::set<fs::path>& all() const noexcept { return paths_; }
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

/// What the system, or tokenmill's own work, leaves in any folder.
bool is_litter(const fs::path& entry) {
  const std::string name = entry.filename();
  return name == ".DS_Store" || name.starts_with(".nfs") || name.starts_with(kHiddenPrefix);
}

/// A folder with one of these is never deleted itself.
bool is_litter_at_top(const fs::path& entry) { return is_litter(entry) || entry.filename() == kLostAndFound; }

void check_holds_only(const OwnPaths& own, const fs::path& output, const fs::path& inner, bool is_top) {
  for (const fs::directory_entry& entry : fs::directory_iterator(output / inner)) {
    const std::string name = entry.path().filename();
    if ((is_top ? is_litter_at_top(entry) : is_litter(entry)) || own.is_cache(inner / name)) continue;
    if (!own.contains(inner / name)) {
      throw DatasetError(
          printable(entry.path().string()) + " is no part of the dataset, and would be lost with it",
          "The output is replaced as a whole: move that away, or choose another output.");
    }
    if (!entry.is_directory() || entry.is_symlink()) continue;
    is_dataset_folder(entry) ? check_holds_only(OwnPaths(entry), entry, {}, false)
                             : check_holds_only(own, output, inner / name, false);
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

fs::path resolve_output(const fs::path& output) {
  check_local(output);
  fs::path resolved = fs::weakly_canonical(fs::absolute(output));
  if (!resolved.has_filename()) resolved = resolved.parent_path();
  // What is left of links leads to something that is yet to be made.
  return fs::is_symlink(resolved) ? resolve_output(resolved.parent_path() / fs::read_symlink(resolved))
                                  : resolved;
}

std::vector<fs::path> listed_entries(const fs::path& folder) {
  std::vector<fs::path> names;
  for (const OwnPaths own(folder); const fs::path& path : own.all()) {
    if (!path.has_parent_path() && path != "." && path != ".." && path != kManifestFile)
      names.push_back(path);
  }
  return names;
}

std::vector<std::string> splits_in(const fs::path& folder) { return splits_named_in(loose_text(folder)); }

void write_manifest_of_splits(const fs::path& folder, const std::string& kind,
                              std::span<const std::string> splits) {
  const Json manifest = Json::object({{"format", "tokenmill"},
                                      {"version", 1},
                                      {"kind", kind},
                                      {"splits", Json::Array(splits.begin(), splits.end())}});
  replace_file(folder / kManifestFile, with_checksum(manifest));
}

void check_local(const fs::path& output) {
  if (!is_url(output.native())) return;
  throw std::invalid_argument(printable(shown_location(output.native())) +
                              " is a URL, and this command writes only to local files");
}

void check_replaceable(const fs::path& output) {
  // A replacement that was killed has made this check, and the next one makes it again.
  if (!fs::exists(output) || is_being_replaced(output)) return;
  if (fs::is_directory(output) && std::ranges::all_of(fs::directory_iterator(output), is_litter_at_top))
    return;
  if (!is_dataset_folder(output)) {
    throw DatasetError(printable(output.string()) + " exists and is not a tokenmill dataset",
                       "It is never overwritten: choose another output, or remove it yourself.");
  }
  check_holds_only(OwnPaths(output), output, {}, true);
}

void check_holds_no_datasets(const std::string& output) {
  const Json manifest = loose_manifest(output);
  if (manifest["kind"] == Json("tokenizer")) {
    throw DatasetError(printable(shown_location(output)) + " holds a trained tokenizer",
                       "No dataset takes its place: choose another output, or remove it yourself.");
  }
  // The parts of a build, which has a key, are its shards or what was appended to it.
  if (manifest["build"].contains("key")) return;
  const auto is_apart = [](const Json& part) { return !is_own_folder(part["folder"].string_or(".")); };
  if (std::ranges::none_of(items_in(manifest["parts"]), is_apart)) return;
  throw DatasetError("the parts of " + printable(shown_location(output)) + " are datasets of their own",
                     "They are never overwritten: choose another output, or remove them yourself.");
}

void check_writable(const fs::path& folder) {
  fs::path nearest = resolve_output(folder);
  while (!fs::exists(nearest)) nearest = nearest.parent_path();
  if (access((nearest / ".").c_str(), W_OK) != 0) throw_file_error("cannot write", folder);
}

void check_output_folder(const fs::path& output) {
  // Another process may publish while the folder is looked at, which can seem a fault once.
  for (bool is_last : {false, true}) {
    try {
      check_replaceable(output);
      return check_holds_no_datasets(output);
    } catch (const std::runtime_error&) {
      if (is_last) throw;
    }
  }
}

void check_not_in_dataset(const fs::path& file) {
  check_local(file);
  if (!fs::is_other(file) && is_in_dataset(fs::weakly_canonical(fs::absolute(file))))
    throw std::invalid_argument(printable(file.string()) + " is a part of a dataset; choose another output");
}

void check_sparing(const fs::path& file, const Dataset& origin) {
  check_not_in_dataset(file);
  const std::string shown = printable(file.string());
  if (is_source(file, origin.stored()))
    throw std::invalid_argument(shown + " is a file that the dataset was built from; choose another output");
}

}  // namespace tokenmill
