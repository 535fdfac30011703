#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// Reads all of a dataset or a pair, and returns what is wrong with it, each fault with its file's name.
/// Ids are checked against `id_limit`, or else the dataset's own tokenizer. `poll` may throw to stop the
/// work.
std::vector<std::string> verify(const std::filesystem::path& path, std::optional<std::uint64_t> id_limit,
                                const std::function<void()>& poll);

/// Only compares the files in a dataset's folder with the manifest's checksums.
std::vector<std::string> verify_checksums(const File& folder, const std::function<void()>& poll);

}  // namespace tokenmill
