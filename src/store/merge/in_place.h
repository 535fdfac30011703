#pragma once

#include <string>

#include "store/manifest.h"

namespace tokenmill {

/// Makes one dataset of a folder of datasets, by its path or URL. They become its parts where they lie.
/// Throws as read_members() does.
Manifest merge_in_place(const std::string& folder);

/// Throws DatasetError if the folder is a dataset with rows of its own.
void check_can_hold_parts(const std::string& folder);

}  // namespace tokenmill
