#include "store/outputs.h"

#include <set>
#include <stdexcept>

#include "base/file.h"
#include "base/printable.h"
#include "store/manifest.h"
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

std::set<std::string> own_entries(const fs::path& folder) {
  const Json manifest = loose_manifest(folder);
  std::set<std::string> names{std::string(kManifestFile), std::string(kTokenizerFolder),
                              std::string(kOriginFile),   std::string(kSourcesFile),
                              std::string(kDroppedFile),  ".DS_Store"};
  const auto add = [&](const Json& stem, std::initializer_list<const char*> endings) {
    for (const char* ending : endings) {
      if (stem.is_string()) names.insert(stem.as_string() + ending);
    }
  };
  // Megatron keeps its cache in a folder with a column's bare name.
  for (const Json& column : items_in(manifest["columns"])) add(column["name"], {".bin", ".idx", ""});
  for (const Json& part : items_in(manifest["parts"])) add(part["folder"], {""});
  for (const Json& split : items_in(manifest["splits"])) add(split, {"", ".npy", ".safetensors"});
  return names;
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

void check_replaceable(const fs::path& output) {
  if (!fs::exists(output) || (fs::is_directory(output) && fs::is_empty(output))) return;
  if (!is_dataset_folder(output)) {
    throw DatasetError(printable(output.string()) + " exists and is not a tokenmill dataset",
                       "It is never overwritten: choose another output, or remove it yourself.");
  }
  const std::set<std::string> own = own_entries(output);
  for (const fs::path& entry : fs::directory_iterator(output)) {
    const std::string name = entry.filename();
    if (own.contains(name) || name.starts_with(".nfs")) continue;
    throw DatasetError(printable(entry.string()) + " is no part of the dataset, and would be lost with it",
                       "The output is replaced as a whole: move that away, or choose another output.");
  }
  for (const std::string& split : splits_in(output)) check_replaceable(output / split);
}

void check_not_in_dataset(const fs::path& file) {
  const fs::path path = fs::weakly_canonical(fs::absolute(file));
  const bool is_listed =
      is_dataset_folder(path.parent_path()) && own_entries(path.parent_path()).contains(path.filename());
  if (is_listed || (fs::exists(path) && find_pair(path))) {
    throw std::invalid_argument(printable(file.string()) + " is a part of a dataset; choose another output");
  }
}

}  // namespace tokenmill
