#pragma once
// What is settled about a build before its inputs are read.

#include <string>

#include "pipeline/build_job.h"
#include "store/manifest.h"

namespace tokenmill {

/// Throws std::invalid_argument for options that no build can follow.
void check_job(const BuildJob& job);

/// The columns, the tokenizer, the options, and the key by which the dataset is reused.
Manifest start_manifest(const BuildJob& job);

/// The part of an input's path that must stay the same for a dataset to be reused.
std::string input_file_name(const std::string& path);

}  // namespace tokenmill
