#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "records/reader.h"
#include "store/remote/remote_store.h"
#include "store/remote/url.h"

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
  /// Where the name is not what gets opened: a URL with its credentials, or the copy of a remote dataset.
  std::string location{};
  /// Of a remote file.
  std::string version{};
  /// In the units of extent().
  std::optional<Slice> slice{};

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
  std::vector<std::string> passed_over;
  std::uint64_t survey = SurveyScope::new_survey();

  /// Adds a file, a dataset, "-" for standard input, or the files of a folder or a glob in the byte order of
  /// their paths. Folders and globs never yield `output`. Any of these may be a URL. Throws if there is
  /// nothing to add.
  void add(const std::string& name, const std::filesystem::path& output);

 private:
  void add_url(const std::string& url, const std::string& output);
};

}  // namespace tokenmill
