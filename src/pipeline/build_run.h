#pragma once

#include <cstdint>

#include "pipeline/build_job.h"
#include "store/staging.h"

namespace tokenmill {

/// Encodes the job's inputs into the staging folder, from its checkpoint if that still holds, and leaves a
/// whole dataset there. `manifest` lacks only what the rows decide. Returns how many bytes an earlier run had
/// done.
std::uint64_t fill_staging(const BuildJob& job, const Manifest& manifest, Staging& staging);

}  // namespace tokenmill
