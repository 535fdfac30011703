#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tokenmill {

/// Reads the standard alphabet, with or without padding. Gives nothing for any other character.
std::optional<std::string> decode_base64(std::string_view text);

/// With padding.
std::string encode_base64(std::string_view bytes);

}  // namespace tokenmill
