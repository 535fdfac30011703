#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace tokenmill {

/// One step of a tokenizer.json decoder.
struct DecoderStep {
  enum class Kind {
    /// Rewrites each token by itself, or by whether it is the first.
    each_token,
    /// The same, and changes nothing but the start of a token, whose place doesn't matter.
    strip_start,
    byte_level,
    byte_fallback,
    fuse,
    other,
  };

  Kind kind;
  std::function<void(std::vector<std::string>& tokens)> apply;
};

/// Null gives the step that puts spaces between tokens.
std::vector<DecoderStep> parse_decoder(const Json& json);

/// The byte that a token such as <0x0A> stands for.
std::optional<char> fallback_byte(std::string_view token);

}  // namespace tokenmill
