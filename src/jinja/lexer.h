#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "jinja/arena.h"

namespace tokenmill::jinja {

struct Token {
  enum Type : std::uint8_t {
    data,
    open_block,
    close_block,
    open_print,
    close_print,
    name,
    text,
    number,
    symbol,
    end
  };

  Type type;
  /// The token's text. For a string literal, its value without quotes and escapes.
  std::string_view spelling{};
};

/// With Jinja2's trim_blocks and lstrip_blocks, as transformers sets them. The tokens borrow from the arena.
/// Throws Unsupported, also for malformed source.
std::vector<Token> tokenize(Arena& arena, std::string_view source);

}  // namespace tokenmill::jinja
