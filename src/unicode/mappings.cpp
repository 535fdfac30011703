#include "unicode/mappings.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

namespace tokenmill::unicode {
namespace {

struct Mapping {
  char32_t from;
  std::uint16_t offset;
  std::uint16_t size;
};

struct Composition {
  char32_t first;
  char32_t second;
  char32_t composite;
};

#include "unicode/generated/mappings.inc"

std::u32string_view look_up(std::span<const Mapping> table, char32_t c) {
  const auto found = std::ranges::lower_bound(table, c, {}, &Mapping::from);
  if (found == table.end() || found->from != c) return {};
  return {&kMapped[found->offset], found->size};
}

}  // namespace

std::u32string_view decomposition(char32_t c, bool compatible) {
  const std::u32string_view parts = compatible ? look_up(kCompatible, c) : std::u32string_view();
  return parts.empty() ? look_up(kCanonical, c) : parts;
}

char32_t composition(char32_t first, char32_t second) {
  const auto parts = [](const Composition& entry) { return std::pair(entry.first, entry.second); };
  const auto* found = std::ranges::lower_bound(kCompositions, std::pair(first, second), {}, parts);
  return found != std::end(kCompositions) && parts(*found) == std::pair(first, second) ? found->composite : 0;
}

std::u32string_view lowercase(char32_t c) { return look_up(kLowercase, c); }

}  // namespace tokenmill::unicode
