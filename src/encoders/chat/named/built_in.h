#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "encoders/chat/named/swift_behaviour.h"

namespace tokenmill::chat::named {

/// The fields of a built-in template, as a definition file would hold them.
std::optional<Json> find_built_in(std::string_view name);
std::vector<std::string> built_in_names();
/// As suggest(), but never a name with other digits: that is another model's template, and gives other ids.
std::string suggest_template(std::string_view name, std::vector<std::string> names);
/// Whether that version of ms-swift defines the template as the built-in one does.
bool is_built_in_for(std::string_view name, const SwiftBehaviour& swift);

/// The fields of the built-in template that `fields` names as its "base", overridden by its own.
/// Throws JsonError.
Json with_base(const Json& fields);

}  // namespace tokenmill::chat::named
