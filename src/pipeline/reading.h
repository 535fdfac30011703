#pragma once

#include "pipeline/build_job.h"
#include "pipeline/memory_plan.h"

namespace tokenmill {

/// How a job's inputs are read.
ReadOptions read_options_of(const BuildJob& job, const MemoryPlan& plan);

/// Looks at the first record, and changes the options of a text build to `--as ids` if that holds token ids
/// and no text. Its labels and masks are then kept. Call it before make_encoder().
void detect_ids(BuildOptions& options, const InputList& inputs, const TableOpener& open_table);

}  // namespace tokenmill
