#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "records/reader.h"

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

  bool can_be_read_twice() const noexcept { return kind != Kind::pipe && kind != Kind::rows; }
};

struct InputList {
  std::vector<Input> inputs;
  /// Files in folders that were not taken for data.
  std::vector<std::string> passed_over;
  /// Files in folders that were taken, although the others look more like data by their names.
  std::vector<std::string> strays;

  /// Adds a file, a dataset, "-" for standard input, or the files of a folder or a glob in the byte order of
  /// their paths. Folders and globs never yield `output`. Throws if there is nothing to add.
  void add(const std::string& name, const std::filesystem::path& output);
};

}  // namespace tokenmill
