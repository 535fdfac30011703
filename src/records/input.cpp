#include "records/input.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/file.h"
#include "base/printable.h"
#include "base/text.h"
#include "records/folder_contents.h"
#include "records/formats.h"
#include "store/metadata.h"
#include "store/remote/locations.h"
#include "store/row_source.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

bool is_hidden(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name == "__MACOSX";
}

bool is_same(const fs::path& first, const fs::path& second) {
  std::error_code ignored;
  return fs::equivalent(first, second, ignored);
}

class Walk {
 public:
  Walk(const fs::path& output, std::vector<std::string>& ignored_files)
      : output_(output), ignored_files_(ignored_files) {}

  /// Calls `visit` with a folder and with each one below it, but for datasets and links that lead in a
  /// circle.
  template <typename Visit>
  void each_folder(const fs::path& folder, const Visit& visit) {
    if (std::ranges::any_of(above_, [&](const fs::path& above) { return is_same(above, folder); })) return;
    above_.push_back(folder);
    visit(folder);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder)) {
      const fs::path inner = folder / entry.path().filename();
      if (!entry.is_directory() || is_hidden(inner) || is_same(inner, output_)) continue;
      if (is_dataset_folder(inner)) {
        ignored_files_.push_back(inner);
      } else {
        each_folder(inner, visit);
      }
    }
    above_.pop_back();
  }

  void match(const fs::path& base, fs::path::iterator part, const fs::path::iterator& end,
             std::vector<std::string>& found) {
    if (part == end) {
      if (fs::exists(base) && !is_same(base, output_)) found.push_back(base);
      return;
    }
    const std::string pattern = *part++;
    const fs::path folder = base.empty() ? "." : base;
    if (pattern.find_first_of("*?[") == pattern.npos || fs::exists(base / pattern)) {
      return match(base / pattern, part, end, found);
    }
    if (!fs::is_directory(folder)) return;
    if (pattern == "**") {
      if (part == end) return found.push_back(folder);
      return Walk(output_, ignored_files_).each_folder(base, [&](const fs::path& inner) {
        match(inner, part, end, found);
      });
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const fs::path name = entry.path().filename();
      if (fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0) match(base / name, part, end, found);
    }
  }

 private:
  const fs::path& output_;
  std::vector<std::string>& ignored_files_;
  std::vector<fs::path> above_;
};

std::vector<std::string> list_folder(const fs::path& top, const fs::path& output,
                                     std::vector<std::string>& ignored_files) {
  std::vector<std::string> files;
  Walk(output, ignored_files).each_folder(top, [&](const fs::path& folder) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      // A broken link is listed, so that it is reported.
      if (!is_hidden(entry) && (entry.is_regular_file() || !entry.exists())) files.push_back(entry.path());
    }
  });
  std::ranges::sort(files);
  return files;
}

std::uint64_t id_bytes_of(const Dataset& dataset) {
  return dataset.tokens() * size_of(dataset.columns().front().dtype);
}

Input input_of(const RemoteFile& file) {
  Input input{shown_location(file.url), file.bytes ? Input::Kind::file : Input::Kind::pipe,
              file.bytes.value_or(0)};
  input.location = file.url;
  input.version = file.version;
  return input;
}

/// By their shown names, and without what is hidden or lies in a dataset or in the output.
std::map<std::string, RemoteFile> list_url(const std::string& url, const std::string& output,
                                           std::vector<std::string>& ignored_files) {
  const std::vector<RemoteFile> listed = RemoteStore::serving(url).list(url);
  const std::string own = std::string(trim(shown_location(output), "/"));
  std::set<std::string> closed{own};
  for (const RemoteFile& file : listed) {
    const std::string folder = file.url.substr(0, file.url.rfind('/'));
    if (fs::path(file.name).filename() != kManifestFile || !is_dataset_at(folder)) continue;
    if (closed.insert(shown_location(folder)).second) ignored_files.push_back(shown_location(folder));
  }
  std::map<std::string, RemoteFile> files;
  for (const RemoteFile& file : listed) {
    const std::string name = shown_location(file.url);
    const fs::path inner(file.name);
    bool is_left_out = std::any_of(inner.begin(), inner.end(), is_hidden);
    for (std::size_t slash = 0; (slash = name.find('/', slash + 1)) != name.npos;)
      is_left_out |= closed.contains(name.substr(0, slash));
    if (!is_left_out) files.emplace(name, file);
  }
  return files;
}

}  // namespace

void InputList::add_url(const std::string& url, const std::string& output) {
  const SurveyScope scope(survey);
  // A web server may answer for a folder with a page of links.
  const bool may_be_folder = is_web_url(url) && format_by_name(shown_location(url)) == InputFormat::automatic;
  const auto file = RemoteStore::serving(url).find(url);
  if ((!file || may_be_folder) && is_dataset_at(url)) {
    const auto add_one = [this](const std::string& location) { add_opened(Dataset::open(location)); };
    const std::vector<std::string> splits = split_names_at(url);
    return splits.empty() ? add_one(url) : add_built_splits(url, splits, add_one);
  }
  if (is_web_url(url) && shown_location(url).ends_with('/'))
    throw DataError(shown_location(url), 0, "a web server's folder cannot be listed",
                    "Name each of its files.");
  if (file) return add_file(input_of(*file));
  const std::map<std::string, RemoteFile> files = list_url(url, output, ignored_files);
  if (files.empty()) {
    throw fs::filesystem_error("cannot open", shown_location(url),
                               std::make_error_code(std::errc::no_such_file_or_directory));
  }
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const auto& [name, listed] : files) names.push_back(name);
  const auto read = [&](const std::string& name) { return read_location(files.at(name).url).value_or(""); };
  const auto add_one = [&](const std::string& name) { add_file(input_of(files.at(name))); };
  if (const std::string shown = shown_location(url); shown.find_first_of("*?[") == shown.npos)
    return add_folder(shown, std::move(names), read, add_one);
  ignore_side_files("", names, ignored_files, read);
  std::ranges::for_each(names, add_one);
}

void InputList::add_opened(const Dataset& dataset) {
  const DatasetMetadata& metadata = metadata_of(dataset);
  Input input{metadata.path, metadata.is_pair() ? Input::Kind::pair : Input::Kind::dataset,
              id_bytes_of(dataset)};
  if (!metadata.is_remote()) input.location = metadata.absolute_path;
  input.opened = dataset;
  inputs.push_back(std::move(input));
}

void InputList::add_built_splits(const std::string& folder, const std::vector<std::string>& splits,
                                 FunctionRef<void(const std::string&)> add_one) {
  refuse_shards(folder, splits);
  if (takes_train && std::ranges::count(splits, "train") != 0) return add_one(location_in(folder, "train"));
  const DataError refusal(shown_location(folder), 0,
                          "the folder holds the splits " + quote_list(splits) + ", which would be merged",
                          fmt::format("Name one split, as in '{}'. To merge them, name each.",
                                      printable(shown_location(location_in(folder, splits[0])))));
  if (!keeps_splits) throw DataError(refusal);
  if (!splits_refusal) splits_refusal = refusal;
  for (const std::string& split : splits) {
    add_one(location_in(folder, split));
    inputs.back().split = split;
  }
}

void InputList::add_file(Input input) {
  // As pyarrow does for a list of files.
  if (const InputFormat format = format_by_name(input.name);
      format == InputFormat::parquet || format == InputFormat::arrow)
    input.partition = Partition(input.name, text_partitions);
  inputs.push_back(std::move(input));
}

void InputList::add_folder(const std::string& folder, std::vector<std::string> files,
                           FunctionRef<std::string(const std::string&)> read,
                           FunctionRef<void(const std::string&)> add_one) {
  const std::string top = folder.substr(0, folder.find_last_not_of('/') + 1);
  const FolderContents contents = choose_data_files(top, std::move(files), ignored_files, read);
  if (contents.splits_refusal && !keeps_splits) throw DataError(*contents.splits_refusal);
  if (!splits_refusal) splits_refusal = contents.splits_refusal;
  for (const auto& [file, split, like] : contents.files) {
    const std::size_t first = inputs.size();
    split_being_added_ = split;
    add_one(file);
    split_being_added_.clear();
    for (Input& input : std::span(inputs).subspan(first)) {
      input.split = split;
      if (format_by_name(file) == InputFormat::text) continue;
      input.partition = Partition(file.substr(top.size()), text_partitions);
      input.partition.is_in_table = true;
    }
  }
}

bool InputList::is_first_time(const std::string& name, const struct stat& status) {
  // Some file systems make their numbers up, so the size and the time must agree too.
  const auto [first, is_new] =
      seen_.try_emplace(fmt::format("{} {} {} {}.{} {}", status.st_dev, status.st_ino, status.st_size,
                                    status.st_mtim.tv_sec, status.st_mtim.tv_nsec, split_being_added_),
                        name, being_added_);
  const auto& [first_name, first_input] = first->second;
  // Naming a file itself once more is how users repeat it.
  if (is_new || status.st_ino == 0 || name == being_added_ || first_name == first_input) return true;
  if (first_input != being_added_ || first_name == name) {
    throw DataError(name, 0,
                    fmt::format("both {} and {} lead to this file, so its records would be read twice",
                                quote(first_input, 200), quote(being_added_, 200)),
                    "Leave one of them out.");
  }
  ignored_files.push_back(name);
  return false;
}

void InputList::add(const std::string& name, const fs::path& output) {
  being_added_ = name;
  add_path(name, output);
}

void InputList::add_path(const std::string& name, const fs::path& output) {
  if (is_url(name)) return add_url(name, output);
  if (name == "-") return inputs.push_back({std::string(kStandardInput), Input::Kind::pipe});
  struct stat status{};
  const int failure = stat(name.c_str(), &status) == 0 ? 0 : errno;
  const bool names_half = name.ends_with(".bin") || name.ends_with(".idx");
  const auto add_dataset = [this](const std::string& folder) {
    inputs.push_back({folder, Input::Kind::dataset, id_bytes_of(Dataset::open(folder))});
  };

  if (const auto prefix = failure != 0 || names_half ? find_pair(name) : std::nullopt) {
    // A glob or a folder yields both files of a pair, one after the other.
    if (name.ends_with(".idx") && !inputs.empty() && inputs.back().name == *prefix) return;
    inputs.push_back({*prefix, Input::Kind::pair, fs::file_size(prefix->string() + ".bin")});
  } else if (failure != 0) {
    const fs::path pattern(name);
    std::vector<std::string> found;
    if (failure == ENOENT && name.find_first_of("*?[") != name.npos) {
      Walk(output, ignored_files).match({}, pattern.begin(), pattern.end(), found);
    }
    if (found.empty()) throw fs::filesystem_error("cannot open", name, {failure, std::generic_category()});
    // Under `**`, a folder and its files may both match, and would be read twice.
    std::set<fs::path> parents;
    for (const fs::path path : found) {
      for (fs::path above = path.parent_path(); above.has_relative_path() && parents.insert(above).second;)
        above = above.parent_path();
    }
    std::erase_if(found, [&](const std::string& path) {
      return fs::is_directory(path) && (parents.contains(path) || (found.size() > 1 && fs::is_empty(path)));
    });
    // A folder sorts as the paths of its files do.
    std::map<std::string, std::string> sorted;
    for (const std::string& path : found) sorted[fs::is_directory(path) ? path + "/" : path] = path;
    for (const auto& [key, path] : sorted) add_path(path, output);
  } else if (S_ISREG(status.st_mode)) {
    if (is_first_time(name, status))
      add_file({name, Input::Kind::file, static_cast<std::uint64_t>(status.st_size)});
  } else if (!S_ISDIR(status.st_mode)) {
    inputs.push_back({name, Input::Kind::pipe});
  } else if (is_dataset_folder(name)) {
    const std::vector<std::string> splits = split_names_at(name);
    splits.empty() ? add_dataset(name) : add_built_splits(name, splits, add_dataset);
  } else {
    const auto add_one = [&](const std::string& path) { add_path(path, output); };
    const std::size_t ignored = ignored_files.size();
    std::vector<std::string> files = list_folder(name, output, ignored_files);
    // A folder that holds nothing but datasets is one of splits, as for the commands that read those.
    std::vector<std::string> splits = files.empty() ? split_names_at(name) : std::vector<std::string>();
    std::erase_if(splits, [&](const std::string& split) { return is_same(fs::path(name) / split, output); });
    if (splits.empty() || splits.size() != ignored_files.size() - ignored)
      return add_folder(
          name, std::move(files), [](const std::string& file) { return read_file(file); }, add_one);
    ignored_files.resize(ignored);
    add_built_splits(name, splits, add_dataset);
  }
}

}  // namespace tokenmill
