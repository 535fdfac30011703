#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer.h"

namespace tokenmill::filter {

/// Sets `firsts[i]` to the index of the first key that equals `keys[i]`.
void find_firsts(std::span<const std::uint64_t> keys, Buffer<std::uint32_t>& firsts);

struct Copies {
  std::size_t count = 0;
  std::size_t characters = 0;
};

/// Of the pieces that repeat an earlier one.
Copies later_copies(std::span<const std::string_view> pieces);

}  // namespace tokenmill::filter
