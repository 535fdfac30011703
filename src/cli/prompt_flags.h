#pragma once

#include <vector>

#include "cli/command.h"
#include "tokenmill/build.h"

namespace tokenmill::cli {

/// The flags of `build --as prompt`.
void add_prompt_flags(std::vector<Flag>& flags, PromptOptions& options);

}  // namespace tokenmill::cli
