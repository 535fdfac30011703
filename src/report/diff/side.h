#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "store/row_source.h"

namespace tokenmill::diff {

/// One of the two things that are compared: a dataset, a foreign pair or a snapshot.
struct Side {
  /// Those of a folder of splits by name, or else one. Throws DataError and DatasetError.
  static std::vector<Side> open(const DatasetName& name);

  /// A pair or a snapshot holds only some of a row's columns, so that one it lacks is no difference.
  bool is_partial() const;
  std::optional<Origin> origin(std::uint64_t row) const;
  /// Stops counting what has been read towards the process's memory.
  void release() const;

  /// Such as "train"; empty unless it came from a folder of splits.
  std::string split;
  std::shared_ptr<const RowSource> rows;
  /// Nothing for a snapshot.
  std::optional<Dataset> dataset{};
};

/// The first row at which a Megatron document starts in one of them only. They must have equally many rows.
std::optional<std::uint64_t> first_other_boundary(const Dataset& one, const Dataset& other);

}  // namespace tokenmill::diff
