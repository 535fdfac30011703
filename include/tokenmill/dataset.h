#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenmill/error.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

class StoredDataset;

/// The type of a column's numbers. The values are Megatron's codes.
enum class Dtype : std::uint8_t { uint8 = 1, int8, int16, int32, int64, float64, float32, uint16 };

/// NumPy's name for the type.
std::string_view name_of(Dtype dtype);
std::size_t size_of(Dtype dtype);

enum class ColumnLayout : std::uint8_t {
  ragged,  ///< Any count of numbers in each row.
  fixed,   ///< Numbers of one shape in each row.
  text,    ///< UTF-8.
  json,    ///< One JSON value, in UTF-8.
};

struct Column {
  std::string name;
  ColumnLayout layout = ColumnLayout::ragged;
  Dtype dtype = Dtype::uint8;
  /// Of a fixed column; empty for a scalar.
  std::vector<std::uint64_t> shape{};
  /// Of a ragged column with one number per token: the column whose row lengths it shares.
  std::string index{};

  bool operator==(const Column&) const = default;
};

/// One row's value in one column. It borrows from the Dataset, and is valid while any copy of that lives.
struct Cell {
  const void* data = nullptr;
  /// In numbers, not bytes.
  std::size_t size = 0;
  Dtype dtype = Dtype::uint8;

  std::string_view bytes() const { return {static_cast<const char*>(data), size * size_of(dtype)}; }
};

/// Where a row came from. Lines count from 1; in a table or an iterable, rows do.
struct Origin {
  std::string file;
  std::uint64_t line = 0;
};

/// A finished dataset, mapped read-only. Copies are cheap, and any number of threads may share one.
/// Methods that take a row throw std::out_of_range if there is none, and DatasetError if what they read is
/// damaged: see "Damage" in docs/format.md.
class Dataset {
 public:
  /// `path` is a dataset's folder, or a Megatron pair's prefix or either of its files. Checks each file's
  /// size without reading any row, so it takes the same time for any count of rows.
  /// Throws DatasetError if a file is missing, cut short or of an unknown version.
  static Dataset open(const std::filesystem::path& path);
  /// For data that carries no tokenizer: an id of `vocab_size` or more then counts as damage.
  static Dataset open(const std::filesystem::path& path, std::uint64_t vocab_size);

  /// The count of rows.
  std::uint64_t size() const noexcept;
  /// The count of ids in the first column.
  std::uint64_t tokens() const noexcept;
  /// A pair has one column, "input_ids".
  const std::vector<Column>& columns() const noexcept;

  /// `column` is a position in columns().
  Cell cell(std::uint64_t row, std::size_t column = 0) const;
  /// A copy of the row's first column, whatever width it is stored in.
  std::vector<TokenId> ids(std::uint64_t row) const;
  /// Nothing for a pair.
  std::optional<Origin> origin(std::uint64_t row) const;

  /// Reads every byte, and throws DatasetError with all faults. `poll` may throw to stop it.
  void verify(const std::function<void()>& poll = {}) const;

  /// Loads the tokenizer that the dataset carries. Throws DatasetError for a pair.
  Tokenizer tokenizer() const;
  /// The text of manifest.json; empty for a pair.
  const std::string& manifest() const noexcept;
  const std::filesystem::path& path() const noexcept;

  /// These two are not part of the public interface: they serve tokenmill's own layers, and may change.
  explicit Dataset(std::shared_ptr<const StoredDataset> stored) : stored_(std::move(stored)) {}
  const StoredDataset& stored() const noexcept { return *stored_; }

 private:
  std::shared_ptr<const StoredDataset> stored_;
};

}  // namespace tokenmill
