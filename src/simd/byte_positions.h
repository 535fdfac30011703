#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "simd/byte_classes.h"

namespace tokenmill::simd {

/// Finds the bytes of a set, a window of the text at a time. `visit` gets the window's start, and the
/// positions within it. Nothing outside the text is read.
void find_positions(std::string_view text, const ByteSet& set,
                    FunctionRef<void(std::size_t, std::span<const std::uint16_t>)> visit);

/// Calls `visit` with the position of each byte of the set, in order.
template <typename Visit>
void for_each_position(std::string_view text, const ByteSet& set, Visit visit) {
  find_positions(text, set, [&](std::size_t start, std::span<const std::uint16_t> positions) {
    for (const std::uint16_t position : positions) visit(start + position);
  });
}

}  // namespace tokenmill::simd
