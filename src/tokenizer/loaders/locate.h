#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// The local folder of a hub model, for a name that is no existing path. Throws TokenizerError for a model
/// out of reach, and std::filesystem::filesystem_error if the name can only be a path.
std::filesystem::path locate_hub_model(const std::string& name, const TokenizerOptions& options);

/// Whether the cache is known to hold all of a model's tokenizer files, however old.
bool is_hub_model_cached(const std::string& id, const std::string& revision);

/// Glob patterns for the files of a model that a downloader must fetch.
std::vector<std::string> tokenizer_file_patterns();

/// Where the hub's cache keeps a data set's main branch. The folder may not exist.
std::filesystem::path cached_hub_dataset(const std::string& id);

}  // namespace tokenmill
