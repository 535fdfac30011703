#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tokenmill/dataset.h"

namespace tokenmill {

/// Reads all of a dataset or a pair, and returns what is wrong with it, each fault with its file's name.
/// Ids are checked against `id_limit`, or else the dataset's own tokenizer. `poll` may throw to stop the
/// work.
std::vector<std::string> verify(const std::filesystem::path& path, std::optional<std::uint64_t> id_limit,
                                const std::function<void()>& poll);
/// The same for a dataset that is open by ranges. It keeps none of the bytes.
std::vector<std::string> verify_remote(const Dataset& dataset, std::optional<std::uint64_t> id_limit,
                                       const std::function<void()>& poll);

/// Throws DatasetError if a file differs from its checksum. For a dataset that new files are made from, whose
/// checksums must not come to vouch for damaged bytes.
void check_checksums(const Dataset& dataset, const std::function<void()>& poll);

/// Whether every part has them, so that each read checks what it returns.
bool has_block_checksums(const Dataset& dataset);

/// Whether every file has its size, and its checksum if it is small or was written after the manifest. A
/// large one that nothing has touched is not read.
bool is_fit_for_reuse(const Dataset& dataset, const std::function<void()>& poll);

}  // namespace tokenmill
