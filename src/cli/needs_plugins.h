#pragma once

#include <span>
#include <string>

namespace tokenmill::cli {

/// False only if it is certain that run() does the same for these arguments without anything that Python
/// lends. It changes nothing, and reads no pipe.
bool needs_plugins(std::span<const std::string> arguments) noexcept;

}  // namespace tokenmill::cli
