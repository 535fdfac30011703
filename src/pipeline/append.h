#pragma once

#include "pipeline/publish.h"

namespace tokenmill {

/// Builds the inputs that the dataset at the output lacks into a new part of it, or of each of its splits. No
/// file but the manifest changes, and that in one step. Without a dataset there, it is a plain build.
/// Throws as check_same_build() and new_inputs() do.
Published append_build(const BuildJob& job);

}  // namespace tokenmill
