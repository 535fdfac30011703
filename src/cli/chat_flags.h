#pragma once

#include <vector>

#include "cli/command.h"
#include "tokenmill/chat.h"

namespace tokenmill::cli {

/// The flags of `build --as chat`. Python's keyword arguments go through them too.
std::vector<Flag> chat_flags(ChatOptions& options);

}  // namespace tokenmill::cli
