#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace tokenmill {

/// For checks of options: throws std::invalid_argument unless the condition holds.
inline void require(bool holds, std::string_view message) {
  if (!holds) throw std::invalid_argument(std::string(message));
}

}  // namespace tokenmill
