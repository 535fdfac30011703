#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pipeline/publish.h"
#include "store/rewrite/rewrite.h"

namespace tokenmill {

/// The options of `tokenmill select`. Rows are numbered through all inputs.
struct SelectOptions {
  std::uint64_t first_row = 0;
  /// The row after the last. It may be past the end.
  std::uint64_t end_row = UINT64_MAX;
  std::vector<std::uint64_t> excluded_rows{};
  /// Has more of those.
  std::string excluded_rows_file{};
  std::uint64_t min_length = 0;
  std::uint64_t max_length = UINT64_MAX;
  std::vector<std::string> conditions{};
  bool shuffle = false;
  /// Without one, a shuffle has the Loader's default, and a validation share has the build's.
  std::optional<std::uint32_t> seed{};
  std::optional<std::uint64_t> max_tokens{};
  double validation_share = 0;
};

/// Writes the chosen rows of the datasets, or of each of their splits. Without options, it saves a view.
/// Throws std::invalid_argument for options that do not fit, and as read_splits() and publish_splits() do.
Published publish_selection(std::span<const DatasetName> inputs, const std::string& output,
                            SelectOptions options, const RewriteOptions& writing);

}  // namespace tokenmill
