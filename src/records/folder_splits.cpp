#include "records/folder_splits.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"
#include "records/lent_readers.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

/// As fsspec's globs: `*` stays in one folder, and `**` stands for any number of them.
bool matches_glob(std::string_view glob, std::string_view path) {
  const std::size_t stars = glob.find("**");
  if (stars == glob.npos)
    return fnmatch(std::string(glob).c_str(), std::string(path).c_str(), FNM_PATHNAME) == 0;
  const std::string before(glob.substr(0, stars));
  const std::string_view after = glob.substr(stars + 2);
  // A later `**` counts as `*`, which keeps the time linear.
  const std::string rest = after.starts_with('/') ? std::string(after.substr(1)) : "*" + std::string(after);
  std::string folders;
  for (auto depth = std::ranges::count(path, '/'); depth >= 0; --depth, folders += "*/") {
    if (fnmatch(fmt::format("{}{}{}", before, folders, rest).c_str(), std::string(path).c_str(),
                FNM_PATHNAME) == 0)
      return true;
  }
  return false;
}

Json::Array as_list(const Json& value) { return value.is_array() ? value.as_array() : Json::Array{value}; }

/// Each split with a glob, below the folder.
std::vector<std::pair<std::string, std::string>> globs_of(const Json& config) {
  const std::filesystem::path inner = config["data_dir"].string_or("");
  std::vector<std::pair<std::string, std::string>> globs;
  if (config["data_files"].is_null()) return {{"", (inner / "**").lexically_normal()}};
  for (const Json& entry : as_list(config["data_files"])) {
    for (const Json& glob : as_list(entry.is_object() ? entry.at("path") : entry))
      globs.emplace_back(entry["split"].string_or("train"), (inner / glob.as_string()).lexically_normal());
  }
  return globs;
}

const Json& default_config(const std::string& folder, const Json::Array& configs) {
  std::vector<std::string> names;
  for (const Json& config : configs) {
    const Json& name = config["config_name"];
    if (configs.size() == 1 || config["default"] == Json(true) || name == Json("default")) return config;
    names.push_back(name.is_string() ? name.as_string() : name.dump());
  }
  throw DataError(folder, 0,
                  "the dataset has the configurations " + quote_list(names) + ", and no default one",
                  fmt::format("Name the folder or the files of one, as in '{}/{}'.", printable(folder),
                              printable(globs_of(configs.at(0)).at(0).second)));
}

std::optional<std::vector<SplitFile>> splits_in_card(const std::string& folder,
                                                     std::span<const std::string> files,
                                                     std::string_view card) {
  card = trim(card.substr(card.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  const std::string_view yaml = card.starts_with("---") ? card.substr(0, card.find("\n---")) : "";
  if (yaml.find("\nconfigs:") == yaml.npos) return std::nullopt;
  if (!lent_readers().read_configs) {
    throw DataError(folder, 0, "its README.md says which files are the data, and is read through PyYAML",
                    "Use the tokenmill command that pip installs, or name the files with a glob.");
  }
  const Json configs = lent_readers().read_configs(yaml);
  if (configs == Json(false)) throw JsonError("it is not valid YAML");
  // Older cards list only the names.
  if (!configs.is_array() || configs.as_array().empty() || !configs.as_array()[0].is_object())
    return std::nullopt;
  const Json& config = default_config(folder, configs.as_array());
  if (config["data_files"].is_null() && config["data_dir"].is_null()) return std::nullopt;
  const std::string inner = std::filesystem::path(folder) / config["data_dir"].string_or("");
  std::vector<SplitFile> listed;
  std::set<std::pair<std::string, std::string>> seen;
  for (const auto& [split, glob] : globs_of(config)) {
    bool is_found = false;
    for (const std::string& file : files) {
      if (!matches_glob(glob, trim(std::string_view(file).substr(folder.size()), "/"))) continue;
      is_found = true;
      if (!seen.emplace(split, file).second) continue;
      listed.push_back(split.empty() ? split_by_name(inner, file)
                                     : SplitFile{file, split, fmt::format("{}/{}", folder, glob)});
    }
    if (is_found) continue;
    throw DataError(folder, 0, "its README.md names " + quote(glob) + " as data, but there is no such file",
                    "Download the rest, or name the files that are there with a glob.");
  }
  return listed;
}

std::vector<SplitFile> splits_in_dictionary(const std::string& folder, std::span<const std::string> files,
                                            const Json& dictionary) {
  std::vector<SplitFile> listed;
  for (const Json& split : dictionary.at("splits").as_array()) {
    const std::string inner = folder + "/" + split.as_string();
    const std::size_t before = listed.size();
    for (const std::string& file : files) {
      if (file.starts_with(inner + "/")) listed.push_back({file, split.as_string(), inner});
    }
    if (listed.size() == before)
      throw DataError(inner, 0, "the split is missing, though dataset_dict.json lists it",
                      "Copy or save the folder again.");
  }
  return listed;
}

}  // namespace

std::optional<std::vector<SplitFile>> listed_splits(const std::string& folder,
                                                    std::span<const std::string> files, ReadFile read) {
  const std::string dictionary = folder + "/dataset_dict.json";
  const std::string card = folder + "/README.md";
  const bool is_saved = std::ranges::binary_search(files, dictionary);
  try {
    if (is_saved) return splits_in_dictionary(folder, files, Json::parse(read(dictionary)));
    return std::ranges::binary_search(files, card) ? splits_in_card(folder, files, read(card)) : std::nullopt;
  } catch (const JsonError& error) {
    throw DataError(is_saved ? dictionary : card, 0,
                    std::string("its list of splits cannot be read: ") + error.what(),
                    "Name the files with a glob.");
  }
}

SplitFile split_by_name(const std::string& folder, const std::string& file) {
  static const std::map<std::string, std::string> kWords{
      {"train", "train"},      {"training", "train"}, {"validation", "validation"},
      {"valid", "validation"}, {"dev", "validation"}, {"val", "validation"},
      {"test", "test"},        {"testing", "test"},   {"eval", "test"},
      {"evaluation", "test"}};
  const std::size_t name_at = file.rfind('/') + 1;
  // What push_to_hub() writes may have any name for a split.
  constexpr const char* kPushed = "/data/*-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9]*.*";
  if (fnmatch(kPushed, file.c_str() + folder.size(), FNM_PATHNAME) == 0) {
    const std::string start = file.substr(0, file.rfind('-', file.rfind("-of-") - 1));
    return {file, start.substr(name_at), start + "-*"};
  }
  for (std::size_t at = folder.size(); at < file.size();) {
    const std::size_t end = std::min(file.find_first_of("/-._ 0123456789", at), file.size());
    const std::string word = file.substr(at, end - at);
    // The name of a partition's folder is a value, whatever words it has.
    const bool is_in_partition = at < name_at && file.find('=', file.rfind('/', at)) < file.find('/', at);
    if (const auto found = kWords.find(word); found != kWords.end() && !is_in_partition) {
      return {file, found->second,
              at < name_at ? file.substr(0, file.find('/', at))
                           : fmt::format("{}*{}*", file.substr(0, name_at), word)};
    }
    at = end + 1;
  }
  return {file, ""};
}

}  // namespace tokenmill
