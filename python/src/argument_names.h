#pragma once

#include <string>
#include <string_view>

namespace tokenmill::python {

/// Rewrites the command line's flags in a message as Python's keyword arguments: `--bad-records skip` becomes
/// `bad_records="skip"`. What stands in double quotes is the user's own text, and stays.
std::string with_argument_names(std::string_view message);

}  // namespace tokenmill::python
