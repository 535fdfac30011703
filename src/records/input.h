#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "records/partition.h"
#include "records/reader.h"
#include "store/remote/remote_store.h"
#include "store/remote/url.h"
#include "tokenmill/dataset.h"
#include "tokenmill/error.h"

namespace tokenmill {

inline constexpr std::string_view kStandardInput = "<stdin>";

struct Input {
  enum class Kind { file, dataset, pair, pipe, rows };

  /// The path, or what messages call it.
  std::string name;
  Kind kind = Kind::file;
  /// 0 where unknown.
  std::uint64_t bytes = 0;
  /// For Kind::rows.
  std::function<std::unique_ptr<RowStream>(const ReadOptions&, ReadControl&)> open_rows{};

  /// For Kind::rows: their count, if it is known beforehand.
  std::optional<std::uint64_t> rows{};
  /// Where the name is not what gets opened, such as a URL with its credentials.
  std::string location{};
  /// Of a remote file.
  std::string version{};
  /// In the units of extent().
  std::optional<Slice> slice{};
  /// Empty unless it is from a folder, or an object, with several splits.
  std::string split{};
  Partition partition{};
  /// For Kind::rows that may be token ids: the first of them, which can be read without using any up.
  std::shared_ptr<const Input> preview{};
  /// A dataset or pair that the caller has open. Its path may lead to other rows, as that of a view does.
  std::optional<Dataset> opened{};
  /// What an earlier reading has met. This one ends where the suspect text starts.
  std::shared_ptr<const BadRecord> damage{};

  /// For Kind::dataset and Kind::pair.
  Dataset dataset() const { return opened ? *opened : Dataset::open(path()); }
  const std::string& path() const noexcept { return location.empty() ? name : location; }
  bool is_remote() const { return is_url(location); }
  RemoteFile remote_file() const {
    return {location, kind == Kind::pipe ? std::nullopt : std::optional(bytes), version, ""};
  }
  std::uint64_t extent() const noexcept { return rows.value_or(bytes); }
  /// How many of the bytes up to `offset` are this build's to read.
  std::uint64_t bytes_before(std::uint64_t offset) const {
    return slice ? std::clamp(offset, slice->begin, slice->end) - slice->begin : offset;
  }
  bool can_be_read_twice() const noexcept { return kind != Kind::pipe && kind != Kind::rows; }
};

struct InputList {
  std::vector<Input> inputs;
  /// Files in folders that were not taken for data.
  std::vector<std::string> ignored_files;
  /// Whether the caller keeps splits apart. Otherwise add() refuses a folder that has several.
  bool keeps_splits = false;
  /// That refusal, for a caller that finds out later that it cannot.
  std::optional<DataError> splits_refusal{};
  /// Whether a folder of built splits stands for its `train`.
  bool takes_train = false;
  std::shared_ptr<Partition::TextColumns> text_partitions = std::make_shared<Partition::TextColumns>();
  std::uint64_t survey = SurveyScope::new_survey();

  /// Adds a file, a dataset, "-" for standard input, or the files of a folder or a glob in the byte order of
  /// their paths. Folders and globs never yield `output`. Any of these may be a URL. Throws if there is
  /// nothing to add.
  void add(const std::string& name, const std::filesystem::path& output);
  void add_opened(const Dataset& dataset);

 private:
  /// `add_one` adds the dataset at a location.
  void add_built_splits(const std::string& folder, const std::vector<std::string>& splits,
                        FunctionRef<void(const std::string&)> add_one);
  void add_url(const std::string& url, const std::string& output);
  /// `files` are those below the folder, sorted. `read` gives one's content, and `add_one` adds it.
  void add_folder(const std::string& folder, std::vector<std::string> files,
                  FunctionRef<std::string(const std::string&)> read,
                  FunctionRef<void(const std::string&)> add_one);
  void add_file(Input input);
  void add_path(const std::string& name, const std::filesystem::path& output);
  /// False for a link to a file that the same folder or glob has given. Throws if another input has given it.
  bool is_first_time(const std::string& name, const struct stat& status);

  std::string being_added_;
  std::string split_being_added_;
  /// For each file, its name and the input that led to it.
  std::map<std::string, std::pair<std::string, std::string>> seen_;
};

}  // namespace tokenmill
