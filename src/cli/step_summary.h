#pragma once

#include "base/json.h"

namespace tokenmill::cli {

/// Says what one operation did, or would do, from its entry in the history.
void say_step(const Json& step, bool shows_examples);

}  // namespace tokenmill::cli
