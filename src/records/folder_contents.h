#pragma once
// Which of a folder's files are its data.

#include <string>
#include <vector>

#include "base/function_ref.h"

namespace tokenmill {

/// Moves what exporters and hubs put beside their data from `files` to `passed_over`. `files` must be sorted.
/// `read` gives a file's content.
void pass_over_side_files(std::vector<std::string>& files, std::vector<std::string>& passed_over,
                          FunctionRef<std::string(const std::string&)> read);

/// Throws DataError, with the input to name instead, if the files mix records, documents and others, or
/// several splits, or if one may be a copy of another.
void check_one_corpus(const std::string& folder, const std::vector<std::string>& files);

}  // namespace tokenmill
