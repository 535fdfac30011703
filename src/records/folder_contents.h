#pragma once
// Which of a folder's files are its data.

#include <optional>
#include <string>
#include <vector>

#include "records/folder_splits.h"
#include "tokenmill/error.h"

namespace tokenmill {

/// Moves what exporters and hubs put beside their data from `files` to `passed_over`. `files` must be sorted,
/// and `folder` is empty if a glob found them.
void ignore_side_files(const std::string& folder, std::vector<std::string>& files,
                       std::vector<std::string>& ignored_files, ReadFile read);

struct FolderContents {
  /// They name their splits only if there are several.
  std::vector<SplitFile> files;
  /// If there are: the error for a command that would merge them, with the input for one.
  std::optional<DataError> splits_refusal;
};

/// `files` are all that lie below the folder, sorted. Throws DataError, with the input to name instead, if
/// the data mixes records, documents and others, or if one file may be a copy of another.
FolderContents choose_data_files(const std::string& folder, std::vector<std::string> files,
                                 std::vector<std::string>& ignored_files, ReadFile read);

}  // namespace tokenmill
