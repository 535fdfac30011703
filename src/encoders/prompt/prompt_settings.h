#pragma once

#include "base/json.h"
#include "encoders/prompt/tasks.h"
#include "tokenmill/build.h"

namespace tokenmill {

/// The options with all that the task presets filled in. Throws std::invalid_argument for those that would
/// have no effect.
BuildOptions with_presets(BuildOptions options, const Task& task, const Tokenizer& tokenizer);

bool has_slots(const PromptOptions& options);

/// Those of such options that bear on the rows.
Json describe_prompt_options(const BuildOptions& options);

}  // namespace tokenmill
