#include "records/folder_contents.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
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
  constexpr std::array kPatterns{"readme",
                                 "readme.*",
                                 "licen[cs]e",
                                 "licen[cs]e.*",
                                 "_success",
                                 "_*metadata",
                                 "_started_*",
                                 "_committed_*",
                                 "dataset_info*.json",
                                 "dataset_dict.json",
                                 "state.json",
                                 "*_$folder$",
                                 "*.crc",
                                 "*.md5",
                                 "*.sha256",
                                 "md5sums",
                                 "sha*sums",
                                 "sha*sum*.txt",
                                 "md5sum*.txt",
                                 "checksums",
                                 "checksums.txt",
                                 "*.fai",
                                 "*.gzi",
                                 "thumbs.db",
                                 "desktop.ini"};
  const std::string name = ascii_lower(last_name(path));
  // Spark's tasks write there until they are committed.
  return path.find("/_temporary/") != path.npos || path.find("/_spark_metadata/") != path.npos ||
         std::ranges::any_of(kPatterns,
                             [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

bool holds_records(const std::string& file) {
  const InputFormat format = format_by_name(file);
  return format != InputFormat::automatic && format != InputFormat::text && !is_side_file(file);
}

/// By folder, the files that `datasets` lists as the rows that it saved there. Others are its caches, or old
/// shards.
std::map<std::string, std::set<std::string>> saved_by_datasets(const std::vector<std::string>& files,
                                                               ReadFile read) {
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

/// With any extension of compression, as in ".jsonl.gz".
std::string_view ending_of(std::string_view file) {
  const std::string_view name = last_name(file);
  return name.substr(std::min(without_compression(name).rfind('.'), name.size()));
}

std::string glob_for(const std::string& folder, std::string_view ending) {
  return fmt::format("'{}/**/*{}'", printable(folder), printable(ending));
}

/// What a file and its copies in other forms have in common.
std::string_view stem_of(const std::string& file) {
  const std::string_view name = without_compression(file);
  return holds_records(file) ? name.substr(0, name.rfind('.')) : name;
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
  std::set<std::string> globs;
  for (const std::string* file : likeliest->second) globs.insert(glob_for(folder, ending_of(*file)));
  throw DataError(folder, 0,
                  fmt::format("the folder has files of several kinds, such as {} and {}",
                              quote(last_name(*likeliest->second[0])), quote(last_name(*other->second[0]))),
                  globs.size() > 4 ? fmt::format("Name the data with globs, or every file with '{}/**/*'.",
                                                 printable(folder))
                                   : fmt::format("Name the data with {}, or every file with '{}/**/*'.",
                                                 fmt::join(globs, " "), printable(folder)));
}

void refuse_copies(const std::string& folder, const std::vector<std::string>& files) {
  std::map<std::string_view, const std::string*> by_stem;
  std::map<std::string_view, std::size_t> endings;
  std::string cause;
  for (const std::string& file : files) {
    ++endings[ending_of(file)];
    const auto [first, is_new] = by_stem.try_emplace(stem_of(file), &file);
    if (!is_new && cause.empty())
      cause = fmt::format("{} and {} may hold the same records", quote(last_name(*first->second)),
                          quote(last_name(file)));
  }
  if (cause.empty()) return;
  // A glob is advised only if it leaves no other file out.
  const auto whole = std::ranges::find(endings, by_stem.size(), [](const auto& one) { return one.second; });
  throw DataError(folder, 0, cause,
                  whole == endings.end()
                      ? "Move one of each such pair away, or name the files."
                      : "Name one kind with a glob, such as " + glob_for(folder, whole->first) + ".");
}

/// Such a table keeps the files of its earlier versions, and only its own library knows which still count.
void refuse_versioned_tables(const std::string& folder, const std::vector<std::string>& files) {
  for (const std::string& file : files) {
    const bool is_delta = file.find("/_delta_log/", folder.size()) != file.npos;
    if (!is_delta && !(file.ends_with(".metadata.json") && folder_of(file).ends_with("/metadata/"))) continue;
    throw DataError(folder, 0,
                    fmt::format("the folder is {} table, whose files may hold deleted and older rows",
                                is_delta ? "a Delta" : "an Iceberg"),
                    "Read it with its own library, and pass the Arrow table to tokenmill.build().");
  }
}

std::vector<SplitFile> splits_by_names(const std::string& folder, const std::vector<std::string>& files) {
  std::vector<SplitFile> named;
  named.reserve(files.size());
  for (const std::string& file : files) named.push_back(split_by_name(folder, file));
  // Among documents, such a word is only a word, unless every name has one.
  const auto is_document = [](const SplitFile& one) { return one.split.empty() && !holds_records(one.file); };
  if (std::ranges::any_of(named, is_document)) {
    for (SplitFile& one : named) one.split.clear();
  }
  return named;
}

/// Nothing if there is only one split.
std::optional<DataError> refusal_of_splits(const std::string& folder, const std::vector<SplitFile>& files) {
  std::map<std::string, const SplitFile*> by_split;
  for (const SplitFile& one : files) by_split.try_emplace(one.split, &one);
  if (by_split.size() < 2) return std::nullopt;
  const SplitFile& example = *(by_split.contains("train") ? by_split["train"] : by_split.rbegin()->second);
  const std::string remedy =
      fmt::format("Name one split, as in '{}'. To merge them, name each.", printable(example.input));
  if (by_split.contains("")) {
    throw DataError(folder, 0,
                    fmt::format("{} is named for one of several splits, but {} is not",
                                quote(example.file.substr(folder.size() + 1)),
                                quote(by_split[""]->file.substr(folder.size() + 1))),
                    remedy);
  }
  std::vector<std::string> splits;
  splits.reserve(by_split.size());
  for (const auto& [split, first] : by_split) splits.push_back(split);
  return DataError(folder, 0, "the folder holds the splits " + quote_list(splits) + ", which would be merged",
                   remedy);
}

}  // namespace

void ignore_side_files(const std::string& folder, std::vector<std::string>& files,
                       std::vector<std::string>& ignored_files, ReadFile read) {
  const bool has_records = std::ranges::any_of(files, holds_records);
  const bool has_documents = std::ranges::any_of(files, [](const auto& file) {
    return format_by_name(file) == InputFormat::text && !is_side_file(file);
  });
  // Spark's text files have no extension.
  const bool is_from_spark =
      std::ranges::any_of(files, [](const auto& file) { return last_name(file) == "_SUCCESS"; });
  if (!has_records && !has_documents && !is_from_spark) return;
  const bool is_table = !folder.empty() && std::ranges::any_of(files, [](const auto& file) {
    return format_by_name(file) == InputFormat::parquet;
  });
  const auto saved = saved_by_datasets(files, read);
  for (const auto& [place, listed] : saved) {
    for (const std::string& file : listed) {
      if (!std::ranges::binary_search(files, file))
        throw DataError(file, 0, "the file is missing, though state.json lists it",
                        "Copy or save the folder again.");
    }
  }
  const auto side = std::ranges::stable_partition(files, [&](const std::string& file) {
    if (const auto found = saved.find(folder_of(file)); found != saved.end())
      return found->second.contains(file);
    // As pyarrow does.
    if (is_table && file.find("/_", folder.size()) != file.npos) return false;
    // Among documents, a README.md is one more.
    return !is_side_file(file) || (!has_records && format_by_name(file) == InputFormat::text &&
                                   ascii_lower(last_name(file)).starts_with("readme"));
  });
  ignored_files.insert(ignored_files.end(), side.begin(), side.end());
  files.erase(side.begin(), side.end());
}

FolderContents choose_data_files(const std::string& folder, std::vector<std::string> files,
                                 std::vector<std::string>& ignored_files, ReadFile read) {
  refuse_versioned_tables(folder, files);
  std::optional<std::vector<SplitFile>> listed = listed_splits(folder, files, read);
  ignore_side_files(folder, files, ignored_files, read);
  if (listed) {
    std::erase_if(*listed,
                  [&](const SplitFile& one) { return !std::ranges::binary_search(files, one.file); });
    std::set<std::string> wanted;
    for (const SplitFile& one : *listed) wanted.insert(one.file);
    std::ranges::copy_if(files, std::back_inserter(ignored_files),
                         [&](const auto& file) { return !wanted.contains(file); });
    files.assign(wanted.begin(), wanted.end());
  }
  refuse_mixed_formats(folder, files);
  refuse_copies(folder, files);
  FolderContents contents{listed ? std::move(*listed) : splits_by_names(folder, files), std::nullopt};
  if (contents.files.empty()) throw DataError(folder, 0, "the folder has no files to read");
  contents.splits_refusal = refusal_of_splits(folder, contents.files);
  if (!contents.splits_refusal) {
    for (SplitFile& one : contents.files) one.split.clear();
  }
  return contents;
}

}  // namespace tokenmill
