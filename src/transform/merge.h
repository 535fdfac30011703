#pragma once

#include <span>
#include <string>

#include "pipeline/publish.h"
#include "store/rewrite/rewrite.h"

namespace tokenmill {

/// Writes one dataset whose columns have the bytes that one build of all inputs would give, and splits off
/// the validation share that shards were built with. Folders of splits are joined split by split. Throws as
/// read_members() does, and DatasetError if an input is damaged.
Published publish_merge(std::span<const DatasetName> inputs, const std::string& output,
                        const RewriteOptions& options);

}  // namespace tokenmill
