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

  /// Whether the file was found in its table's folder. Otherwise its path may hold anything, such as
  /// system=v2/, and gives only the fields that the user names.
  bool is_in_table = false;

  bool empty() const noexcept { return columns_.empty(); }
  /// Missing if there is no such column. The text lives as long as this does.
  Value find(const Field& field) const {
    return is_in_table || field.is_named_by_user ? find(field.name) : Value();
  }
  Json to_json() const;

 private:
  Value find(std::string_view column) const;

  struct Cell {
    /// Nothing for null.
    std::optional<std::string> text;
    std::string number;
  };

  std::map<std::string, Cell, std::less<>> columns_;
  std::shared_ptr<const TextColumns> text_columns_;
};

}  // namespace tokenmill
