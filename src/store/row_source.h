#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "store/manifest.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// Rows to read cell by cell: a dataset's, or those of a table in memory.
class RowSource {
 public:
  virtual ~RowSource() = default;

  /// For messages.
  virtual std::string name() const = 0;
  virtual std::uint64_t size() const = 0;
  /// That of a table has its columns and their roles, and no parts.
  virtual const Manifest& manifest() const = 0;
  /// The first holds ids.
  const std::vector<Column>& columns() const { return manifest().columns; }
  virtual Cell cell(std::uint64_t row, std::size_t column) const = 0;
  /// The cell's size, without reading it.
  virtual std::uint64_t length(std::uint64_t row, std::size_t column) const { return cell(row, column).size; }
  /// Changes whenever the columns or a row do. A bare pair is read for it, and `poll` is called meanwhile.
  virtual std::string fingerprint(const std::function<void()>& poll) const = 0;
  /// Null for a table.
  virtual const Dataset* dataset() const = 0;
};

std::shared_ptr<const RowSource> rows_of(Dataset dataset);

struct TableColumn {
  Column column;
  /// The values of all rows, end to end.
  std::string_view data;
  /// Where each row starts, and then where the last one ends, counted in numbers.
  std::span<const std::int64_t> offsets;
};

/// `owner` keeps the columns' memory alive. Throws std::invalid_argument if they do not make a table.
std::shared_ptr<const RowSource> rows_of(std::string name, std::vector<TableColumn> columns,
                                         std::shared_ptr<const void> owner);

/// A path, a URL, or a dataset that is open, as a view must be.
using DatasetName = std::variant<std::string, Dataset>;

/// A part of the data such as "train", or all of it if the name is empty.
struct NamedRows {
  std::string split;
  std::shared_ptr<const RowSource> rows;
};

/// The splits at a path or URL: those that its manifest names, or without one the datasets in the folder.
/// None for a single dataset.
std::vector<std::string> split_names_at(const std::string& location);

/// Whether what split_names_at() found are the shards of one build, which no merge has joined yet.
bool are_shards(const std::string& location, const std::vector<std::string>& names);
/// Throws DatasetError if they are.
void refuse_shards(const std::string& location, const std::vector<std::string>& names);

/// A dataset, or those in a folder of splits by name. Throws as Dataset::open() does.
std::vector<NamedRows> open_splits(const std::filesystem::path& path);

}  // namespace tokenmill
