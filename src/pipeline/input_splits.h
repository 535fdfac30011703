#pragma once
// Builds from inputs that come in splits, each of which becomes a dataset of its own.

#include "pipeline/build_job.h"

namespace tokenmill {

bool has_input_splits(const BuildJob& job);

/// Throws if the job would merge the splits, or cannot store them.
void check_input_splits(const BuildJob& job);

/// As is_result_of() and build_folder().
bool are_splits_built(const BuildJob& job, const std::string& location);
BuiltFolder build_splits(const BuildJob& job);

/// The job for one split's inputs. `options` must outlive the result.
BuildJob job_of_split(const BuildJob& job, const std::string& split, const BuildOptions& options);

}  // namespace tokenmill
