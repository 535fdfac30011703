#include "records/folder_contents.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"
#include "records/compression.h"
#include "records/formats.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

std::string_view last_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

bool is_side_file(const std::string& path) {
  constexpr std::array kPatterns{
      "readme",     "readme.*",   "licen[cs]e",   "licen[cs]e.*",       "_success",
      "_*metadata", "_started_*", "_committed_*", "dataset_info*.json", "dataset_dict.json",
      "state.json", "*.crc",      "*.md5",        "*.sha256",           "md5sums",
      "sha256sums", "*.fai",      "*.gzi",        "thumbs.db",          "desktop.ini"};
  const std::string name = ascii_lower(last_name(path));
  // Spark's tasks write there until they are committed.
  return path.find("/_temporary/") != path.npos || std::ranges::any_of(kPatterns, [&](const char* pattern) {
           return fnmatch(pattern, name.c_str(), 0) == 0;
         });
}

bool holds_records(const std::string& file) {
  const InputFormat format = format_by_name(file);
  return format != InputFormat::automatic && format != InputFormat::text && !is_side_file(file);
}

/// By folder, the files that `datasets` lists as the rows that it saved there. Others are its caches, or old
/// shards.
std::map<std::string, std::set<std::string>> saved_by_datasets(
    const std::vector<std::string>& files, FunctionRef<std::string(const std::string&)> read) {
  std::map<std::string, std::set<std::string>> saved;
  for (const std::string& file : files) {
    if (last_name(file) != "state.json") continue;
    try {
      const Json state = Json::parse(read(file));
      for (const Json& listed : state.at("_data_files").as_array())
        saved[folder_of(file)].insert(folder_of(file) + listed.at("filename").as_string());
    } catch (const JsonError&) {
      saved.erase(folder_of(file));  // Another program's.
    }
  }
  return saved;
}

/// A glob for the files below the folder that end as this one does.
std::string glob_like(const std::string& folder, const std::string& file) {
  const std::string_view name = last_name(file);
  const std::size_t dot = without_compression(name).rfind('.');
  return fmt::format("'{}/**/*{}'", printable(folder), printable(name.substr(std::min(dot, name.size()))));
}

void refuse_mixed_formats(const std::string& folder, const std::vector<std::string>& files) {
  std::map<InputFormat, std::vector<const std::string*>> by_format;
  // Records are records in any format, and a file of the wrong ones lacks the field.
  for (const std::string& file : files)
    by_format[holds_records(file) ? InputFormat::jsonl : format_by_name(file)].push_back(&file);
  if (by_format.size() < 2) return;
  const auto likeliest = std::ranges::max_element(by_format, {}, [](const auto& group) {
    return std::tuple(holds_records(*group.second[0]), group.first != InputFormat::automatic,
                      group.second.size());
  });
  const auto other = likeliest == by_format.begin() ? std::next(likeliest) : by_format.begin();
  throw DataError(folder, 0,
                  fmt::format("the folder has files of several kinds, such as {} and {}",
                              quote(last_name(*likeliest->second[0])), quote(last_name(*other->second[0]))),
                  fmt::format("Name the data with a glob, such as {}, or every file with '{}/**/*'.",
                              glob_like(folder, *likeliest->second[0]), printable(folder)));
}

void refuse_copies(const std::string& folder, const std::vector<std::string>& files) {
  std::map<std::string_view, const std::string*> by_name;
  for (const std::string& file : files) {
    const std::string_view name = without_compression(file);
    const auto [first, is_new] =
        by_name.try_emplace(holds_records(file) ? name.substr(0, name.rfind('.')) : name, &file);
    if (is_new) continue;
    throw DataError(folder, 0,
                    fmt::format("{} and {} may hold the same records", quote(last_name(*first->second)),
                                quote(last_name(file))),
                    "Name one kind with a glob, such as " + glob_like(folder, *first->second) + ".");
  }
}

struct SplitName {
  std::string split;
  /// An input that names the files like this one.
  std::string input;
};

/// By the words that `datasets` looks for, in the folders below the top or in the file's name.
std::optional<SplitName> split_of(const std::string& folder, const std::string& file) {
  static const std::map<std::string, std::string> kWords{
      {"train", "train"},      {"training", "train"}, {"validation", "validation"},
      {"valid", "validation"}, {"dev", "validation"}, {"val", "validation"},
      {"test", "test"},        {"testing", "test"},   {"eval", "test"},
      {"evaluation", "test"}};
  for (std::size_t at = folder.size(); at < file.size();) {
    const std::size_t end = std::min(file.find_first_of("/-._ 0123456789", at), file.size());
    const std::string word = file.substr(at, end - at);
    if (const auto found = kWords.find(word); found != kWords.end()) {
      const std::size_t slash = file.find('/', at);
      return SplitName{found->second,
                       slash != file.npos ? file.substr(0, slash) : folder_of(file) + "*" + word + "*"};
    }
    at = end + 1;
  }
  return std::nullopt;
}

void refuse_mixed_splits(const std::string& folder, const std::vector<std::string>& files) {
  std::map<std::string, std::string> inputs;
  for (const std::string& file : files) {
    const std::optional<SplitName> found = split_of(folder, file);
    // Among documents, such a word is only a word, unless every name has one.
    if (!found && !holds_records(file)) return;
    if (found) inputs.try_emplace(found->split, found->input);
  }
  if (inputs.size() < 2) return;
  std::vector<std::string> splits;
  splits.reserve(inputs.size());
  for (const auto& [split, input] : inputs) splits.push_back(split);
  throw DataError(folder, 0, "the folder holds the splits " + quote_list(splits) + ", which would be merged",
                  fmt::format("Build each on its own, as from '{}'. To merge them, name {}.",
                              printable(inputs.contains("train") ? inputs["train"] : inputs.begin()->second),
                              glob_like(folder, files[0])));
}

}  // namespace

void pass_over_side_files(std::vector<std::string>& files, std::vector<std::string>& passed_over,
                          FunctionRef<std::string(const std::string&)> read) {
  const bool has_records = std::ranges::any_of(files, holds_records);
  const bool has_documents = std::ranges::any_of(files, [](const auto& file) {
    return format_by_name(file) == InputFormat::text && !is_side_file(file);
  });
  if (!has_records && !has_documents) return;
  const auto saved = saved_by_datasets(files, read);
  for (const auto& [folder, listed] : saved) {
    for (const std::string& file : listed) {
      if (!std::ranges::binary_search(files, file))
        throw DataError(file, 0, "the file is missing, though state.json lists it",
                        "Copy or save the folder again.");
    }
  }
  const auto side = std::ranges::stable_partition(files, [&](const std::string& file) {
    if (const auto found = saved.find(folder_of(file)); found != saved.end())
      return found->second.contains(file);
    // Among documents, a README.md is one more.
    return !is_side_file(file) || (!has_records && format_by_name(file) == InputFormat::text);
  });
  passed_over.insert(passed_over.end(), side.begin(), side.end());
  files.erase(side.begin(), side.end());
}

void check_one_corpus(const std::string& folder, const std::vector<std::string>& files) {
  const std::string top = folder.substr(0, folder.find_last_not_of('/') + 1);
  refuse_mixed_formats(top, files);
  refuse_copies(top, files);
  refuse_mixed_splits(top, files);
}

}  // namespace tokenmill
