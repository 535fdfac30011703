#pragma once

#include <string_view>

namespace tokenmill::chat {

/// A JSON object with a member for each family.
extern const std::string_view kMediaFamilies;

}  // namespace tokenmill::chat
