#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "calibration/array_files.h"
#include "calibration/selection.h"

namespace tokenmill::calibration {

struct NamedSet {
  std::string name;
  TokenSet set;
  std::uint64_t rows;
};

/// Publishes, in one step, a folder with a dataset for each set and a manifest that describes them all.
/// Returns that manifest. Throws DatasetError if `output` is not tokenmill's, or holds one of the sources.
Json write_sets(std::span<const NamedSet> sets, const std::optional<Tokenizer>& tokenizer,
                std::span<const ArrayFormat> exports, const std::filesystem::path& output, const Poll& poll);

}  // namespace tokenmill::calibration
