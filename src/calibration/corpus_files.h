#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "calibration/recipes.h"
#include "tokenmill/error.h"

namespace tokenmill::calibration {

/// Each throws Error, with the cause, if it fails. Both may be empty.
struct Downloaders {
  /// Returns the place of a data set's file in the hub's cache.
  std::function<std::filesystem::path(const std::string& repository, const std::string& file)> hub_file;
  /// Creates `target`, whole or not at all, if the content has this checksum.
  std::function<void(const std::string& url, const std::string& sha256, const std::filesystem::path& target)>
      checked_file;
};

struct CorpusFile {
  std::filesystem::path path;
  LineRule lines;
};

/// The split's file in `folder`: in the hub's layout or raw, compressed or not.
std::optional<CorpusFile> find_local(const Split& split, const std::filesystem::path& folder);

/// Looks in `data_dir` if there is one. Otherwise looks in tokenmill's cache and the hub's, and then
/// downloads. Throws DataError, saying which file to put where.
CorpusFile locate(const Split& split, const std::optional<std::filesystem::path>& data_dir,
                  const Downloaders& download);

}  // namespace tokenmill::calibration
