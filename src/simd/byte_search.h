#pragma once

#include <cstddef>
#include <string_view>

#include "simd/isa.h"

namespace tokenmill::simd {

/// The searches that the C library lacks. They read nothing outside the text.
struct ByteSearch {
  /// The position of the first `a` or `b`, or the text's size.
  std::size_t (*find_either)(std::string_view text, char a, char b);
  std::size_t (*count)(std::string_view text, char byte);
};

const ByteSearch& byte_search(Isa isa = active_isa());

inline std::size_t count_newlines(std::string_view text) { return byte_search().count(text, '\n'); }

}  // namespace tokenmill::simd
