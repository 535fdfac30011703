#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "sampling/loader/timeline.h"

namespace tokenmill {

/// `identity` has the members "data" and "options".
std::string save_state(const Json& identity, const Timeline& timeline, const Sampler& sampler);

/// Changes nothing if it throws.
void restore_state(std::string_view state, const Json& identity, Timeline& timeline, const Sampler& sampler);

}  // namespace tokenmill
