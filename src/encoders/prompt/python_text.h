#pragma once

#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace tokenmill {

/// What Python's str() gives for the value that well-formed JSON describes. Each string in it but an object's
/// keys goes through `change` first. Throws BadRecord for a string that is not Unicode.
std::string python_text(std::string_view json, FunctionRef<void(std::string&)> change);

}  // namespace tokenmill
