#pragma once

#include "store/rewrite/rewrite.h"

namespace tokenmill {

/// Writes the operation's output into the staging folder, from its start or from a checkpoint.
void run_rewrite(Operation& operation, const Rewrite& rewrite, Staging& staging);

}  // namespace tokenmill
