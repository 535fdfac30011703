#pragma once

#include <filesystem>
#include <string_view>

#include "pipeline/validation_draw.h"
#include "store/rewrite/rewrite.h"
#include "store/staging.h"

namespace tokenmill {

inline constexpr std::string_view kTrainSplit = "train";
inline constexpr std::string_view kValidationSplit = "validation";

/// Where the whole dataset waits while it is split, so that a stop there loses none of it.
inline std::filesystem::path unsplit_folder(const Staging& staging) { return staging.scratch() / "whole"; }

/// Turns a staged dataset into a folder of two. It takes the one in unsplit_folder() if there is any, so the
/// caller clears the staging if that is stale. Rows keep their order, and those of one record stay together.
/// Throws DatasetError if a side would be empty, unless it may be.
void split_off_validation(Staging& staging, ValidationShare share, const RewriteOptions& options,
                          bool may_be_one_sided = false);

}  // namespace tokenmill
