#pragma once
// Which split each of a folder's files belongs to, by the rules of the `datasets` library.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"

namespace tokenmill {

/// Gives a file's content.
using ReadFile = FunctionRef<std::string(const std::string&)>;

struct SplitFile {
  std::string file;
  std::string split;
  /// An input that names the files like this one.
  std::string input{};
};

/// The files that the folder's dataset card or dataset_dict.json lists, in its order. Nothing if there is no
/// such list. `files` must be sorted. Throws DataError if a card leaves a choice of configurations.
std::optional<std::vector<SplitFile>> listed_splits(const std::string& folder,
                                                    std::span<const std::string> files, ReadFile read);

/// By the names of the folders below the top, or else of the file. The split is empty if they have no such
/// word.
SplitFile split_by_name(const std::string& folder, const std::string& file);

}  // namespace tokenmill
