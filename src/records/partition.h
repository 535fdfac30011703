#pragma once
// Spark, Hive and pyarrow keep a table's partition columns in the names of its folders, as in lang=en/.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/json.h"
#include "records/record.h"

namespace tokenmill {

/// The columns that one file gets from its path.
class Partition {
 public:
  /// The columns that hold anything but integers in some file of a table. As in pyarrow, the others are
  /// numbers.
  using TextColumns = std::set<std::string, std::less<>>;

  Partition() = default;
  Partition(std::string_view path, std::shared_ptr<TextColumns> text_columns);

  bool empty() const noexcept { return columns_.empty(); }
  /// Missing if there is no such column. The text lives as long as this does.
  Value find(std::string_view column) const;
  Json to_json() const;

 private:
  struct Cell {
    /// Nothing for null.
    std::optional<std::string> text;
    std::string number;
  };

  std::map<std::string, Cell, std::less<>> columns_;
  std::shared_ptr<const TextColumns> text_columns_;
};

}  // namespace tokenmill
