#pragma once

#include <optional>
#include <span>
#include <string>

#include "pipeline/publish.h"
#include "pipeline/validation_split.h"
#include "store/rewrite/rewrite.h"

namespace tokenmill {

/// Throws DatasetError if the output, a path or a URL, holds an input or anything else that must not be
/// replaced.
void check_operation_output(const OperationPlan& plan, const std::string& output);

/// Makes that check, runs the operation, and puts its dataset in the place of the output in one step. It
/// returns at once if the output is up to date, and goes on from the checkpoint of a run that was stopped.
/// With a validation share, the output is a folder of the splits "train" and "validation".
/// Throws DatasetError if the operation leaves no row.
Published publish_operation(const Rewrite& rewrite, const std::string& output,
                            std::optional<ValidationShare> validation = std::nullopt);

/// The same for one operation on each split, whose datasets appear together, as a folder of splits. One alone
/// whose split has no name is published as above.
Published publish_splits(std::span<const std::string> splits, std::span<const Rewrite> rewrites,
                         const std::string& output, std::optional<ValidationShare> validation = std::nullopt);

}  // namespace tokenmill
