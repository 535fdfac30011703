#pragma once

#include "encoders/prompt/tasks.h"
#include "encoders/row_options.h"

namespace tokenmill {

/// The options with all that the task presets filled in. Throws std::invalid_argument for those that would
/// have no effect.
PromptOptions with_presets(PromptOptions prompt, const RowOptions& options, const Task& task,
                           const Tokenizer& tokenizer);

bool has_slots(const PromptOptions& options);

}  // namespace tokenmill
