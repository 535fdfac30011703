#pragma once

#include <filesystem>
#include <optional>

#include "calibration/selection.h"

namespace tokenmill::calibration {

struct StoredForm {
  /// The ids are cut into this many rows of equal length.
  std::uint64_t rows = 1;
  const std::optional<Tokenizer>& tokenizer;
  /// Whether the dataset carries the tokenizer's files.
  bool carries_tokenizer = true;
};

/// The set's description, with its sources and their checksums.
Json describe(const TokenSet& set);

/// Writes a dataset, and publishes it as `output`.
void store_set(const TokenSet& set, const StoredForm& form, const std::filesystem::path& output,
               const Poll& poll);

/// Nothing if the dataset is damaged.
std::optional<TokenSet> load_set(const std::filesystem::path& folder, const Poll& poll);

}  // namespace tokenmill::calibration
