#pragma once

#include <string_view>

namespace tokenmill::unicode {

/// The full decomposition, or nothing if `c` has none. Hangul syllables are not listed.
std::u32string_view decomposition(char32_t c, bool compatible);

/// The primary composite of two characters, or 0. Hangul syllables are not listed.
char32_t composition(char32_t first, char32_t second);

/// The lower case of `c`, or nothing if that is `c` itself.
std::u32string_view lowercase(char32_t c);

}  // namespace tokenmill::unicode
