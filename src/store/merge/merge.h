#pragma once
// Datasets and outputs are paths or URLs here. A folder that is no dataset stands for the datasets in it.

#include <functional>
#include <span>
#include <string>

#include "store/manifest.h"
#include "store/staging.h"

namespace tokenmill {

/// Fills `staging` with one dataset whose columns have the bytes that one build of all inputs would give.
/// Throws DatasetError if one is damaged, or unlike the first in tokenizer, columns or added ids; or if they
/// are shards, and not those of one build, once each. `poll` may throw to stop the work.
Manifest merge_into(Staging& staging, std::span<const std::string> inputs, const std::function<void()>& poll);

/// Makes one dataset of a folder of datasets, which become its parts where they lie. Throws the same.
Manifest merge_in_place(const std::string& folder);

/// Throws DatasetError if the folder is a dataset with rows of its own.
void check_can_hold_parts(const std::string& folder);

}  // namespace tokenmill
