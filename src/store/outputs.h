#pragma once
// Guards against writing over what users want to keep.

#include <filesystem>
#include <string>
#include <vector>

#include "tokenmill/dataset.h"

namespace tokenmill {

/// The names in a folder of splits; none for anything else.
std::vector<std::string> splits_in(const std::filesystem::path& folder);

/// Throws std::invalid_argument for a URL, which would else be taken for a path.
void check_local(const std::filesystem::path& output);

/// Throws DatasetError unless `output` is absent, an empty folder, or a dataset and nothing else.
void check_replaceable(const std::filesystem::path& output);

/// Throws DatasetError for a folder or URL into which whole datasets have been merged in place.
void check_holds_no_datasets(const std::string& output);

/// Both checks, for a folder that a command is to fill anew.
void check_output_folder(const std::filesystem::path& output);

/// Throws DatasetError for a mount point or the current folder, since publishing renames the output.
void check_can_be_swapped(const std::filesystem::path& output);

/// Throws std::invalid_argument if `file` is a part of a dataset or of a pair.
void check_not_in_dataset(const std::filesystem::path& file);

/// The same, and also if it is an input of `origin`.
void check_sparing(const std::filesystem::path& file, const Dataset& origin);

}  // namespace tokenmill
