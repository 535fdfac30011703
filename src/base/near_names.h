#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tokenmill {

/// The candidates that `word` is most likely a slip for, as "; did you mean X or Y?", or else nothing.
std::string suggest(std::string_view word, std::span<const std::string> candidates);

}  // namespace tokenmill
