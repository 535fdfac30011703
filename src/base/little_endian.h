#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace tokenmill {

/// The number that the first bytes make, up to eight.
inline std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  // A copy of a fixed size is one instruction.
  if (bytes.size() >= sizeof number)
    std::memcpy(&number, bytes.data(), sizeof number);
  else
    std::ranges::copy(bytes, reinterpret_cast<char*>(&number));
  return number;
}

}  // namespace tokenmill
