#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace tokenmill::chat::named {

/// The fields of a built-in template, as a definition file would hold them.
std::optional<Json> find_built_in(std::string_view name);
std::vector<std::string> built_in_names();

/// The fields of the built-in template that `fields` names as its "base", overridden by its own.
/// Throws JsonError.
Json with_base(const Json& fields);

}  // namespace tokenmill::chat::named
