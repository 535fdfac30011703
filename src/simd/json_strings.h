#pragma once

#include <cstddef>
#include <string_view>

#include "simd/isa.h"

namespace tokenmill::simd {

/// How far the kernels may read past the byte at which they stop, and write past their output's end.
inline constexpr std::size_t kJsonPadding = 64;

/// The most bytes that escaping makes of one.
inline constexpr std::size_t kMaxEscapedBytes = 6;

struct Unescaped {
  /// The closing quote or, in a malformed string, a control character or the backslash of a bad escape.
  const char* stop;
  char* out_end;
  /// Half a surrogate pair is written as three bytes that are not valid UTF-8.
  bool lone_surrogate;
};

/// Kernels for the insides of JSON strings. The first two have no end pointer: they stop at a control
/// character, which the caller puts after its text.
struct JsonStrings {
  /// The first quote, backslash or control character.
  const char* (*find_special)(const char* in);
  /// Copies a string from after its opening quote, resolving escapes. Never writes more than it reads.
  Unescaped (*unescape)(const char* in, char* out);
  /// Escapes as Python's json.dumps(ensure_ascii=False) does, and returns the output's end.
  /// The text needs no padding.
  char* (*escape)(std::string_view text, char* out);
};

const JsonStrings& json_strings(Isa isa = active_isa());

}  // namespace tokenmill::simd
