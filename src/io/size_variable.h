#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/environment.h"
#include "base/text.h"

namespace tokenmill {

/// A size such as "512M" from the environment. Throws std::invalid_argument, naming the variable.
inline std::optional<std::uint64_t> size_variable(const char* name) try {
  const std::string text = environment_variable(name);
  return text.empty() ? std::nullopt : std::optional(text == "0" ? 0 : parse_bytes(text));
} catch (const std::invalid_argument& error) {
  throw std::invalid_argument(std::string(name) + ": " + error.what());
}

}  // namespace tokenmill
