#pragma once
// Guards against writing over what users want to keep.

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenmill/dataset.h"

namespace tokenmill {

/// Starts the names that tokenmill's own work has inside an output.
inline constexpr std::string_view kHiddenPrefix = ".tokenmill-";
/// What a fresh disk has at its top.
inline constexpr std::string_view kLostAndFound = "lost+found";

/// Absolute, with links resolved and no slash at the end.
std::filesystem::path resolve_output(const std::filesystem::path& output);

/// The names of the files and folders that a folder's manifest lists directly in it.
std::vector<std::filesystem::path> listed_entries(const std::filesystem::path& folder);

/// The names in a folder of splits, by its path or URL; none for anything else.
std::vector<std::string> splits_in(const std::filesystem::path& folder);

/// Makes a folder of datasets a folder of splits.
void write_manifest_of_splits(const std::filesystem::path& folder, const std::string& kind,
                              std::span<const std::string> splits);

/// Throws std::invalid_argument for a URL, which would else be taken for a path.
void check_local(const std::filesystem::path& output);

/// Throws DatasetError unless `output` is absent, an empty folder, or a dataset and nothing else.
void check_replaceable(const std::filesystem::path& output);

/// Throws DatasetError for a folder or URL into which whole datasets have been merged in place.
void check_holds_no_datasets(const std::string& output);

/// Both checks, for a folder that a command is to fill anew.
void check_output_folder(const std::filesystem::path& output);

/// Throws std::filesystem::filesystem_error if nothing can be created in the folder, or in the nearest above
/// it that exists.
void check_writable(const std::filesystem::path& folder);

/// Throws std::invalid_argument if `file` is a part of a dataset or of a pair.
void check_not_in_dataset(const std::filesystem::path& file);

/// The same, and also if it is an input of `origin`.
void check_sparing(const std::filesystem::path& file, const Dataset& origin);

}  // namespace tokenmill
