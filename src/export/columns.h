#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tokenmill/dataset.h"

namespace tokenmill::exporting {

/// The positions of the columns that are to be written besides the ids.
struct Columns {
  /// A target for each id.
  std::optional<std::size_t> labels;
  /// The other side of preference pairs.
  std::optional<std::size_t> rejected_ids;
  std::optional<std::size_t> rejected_labels;
  /// For KTO: whether a row's answer is a good one.
  std::optional<std::size_t> desirable;
  /// All but `labels`, in the dataset's order.
  std::vector<std::size_t> others;
  /// The names of those that say what to train, but that the user did not ask for.
  std::vector<std::string> unwanted;
};

/// `wanted` is as in ExportOptions. Throws Error for rows with media, which no format here can carry, and
/// for bad answers that would lose their label.
Columns choose_columns(const Dataset& dataset, const std::optional<std::vector<std::string>>& wanted);

/// Whether the column has one number for each id.
bool is_per_token(const Dataset& dataset, std::size_t column);

/// Takes the `others` out, or all but those for each token, and returns their names. Throws Error if one of
/// them changes what is trained. `holder` is what cannot hold them, for that message.
std::vector<std::string> leave_out(Columns& columns, const Dataset& dataset, bool keeps_per_token,
                                   const std::string& holder);

}  // namespace tokenmill::exporting
