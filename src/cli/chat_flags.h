#pragma once

#include <vector>

#include "cli/command.h"
#include "tokenmill/build.h"

namespace tokenmill::cli {

/// The flags of `build --as chat`. Python's keyword arguments go through them too.
std::vector<Flag> chat_flags(ChatOptions& options);

/// Gives the options what Python supplies for chats, and loads the hook that they name.
void add_chat_plugins(BuildOptions& options, const Plugins& plugins);

}  // namespace tokenmill::cli
