#include "curation/filter/copies.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"
#include "base/scratch.h"
#include "curation/filter/characters.h"

namespace tokenmill::filter {

void find_firsts(std::span<const std::uint64_t> keys, Buffer<std::uint32_t>& firsts) {
  firsts.resize(keys.size());
  // While the table fits the cache, room is cheaper than a mispredicted collision.
  const auto bits = static_cast<unsigned>(std::bit_width(keys.size() | 1)) + (keys.size() < 8192 ? 3 : 1);
  Scratch<std::uint32_t> table;
  table->resize(std::size_t{1} << bits);
  std::ranges::fill(*table, UINT32_MAX);
  std::uint32_t* const slots = table->data();
  const std::size_t mask = table->size() - 1;
  for (std::uint32_t i = 0; i < keys.size(); ++i) {
    std::size_t slot = (keys[i] ^ keys[i] >> 29) * 0x9E3779B97F4A7C15 >> (64 - bits);
    // An empty slot reads as the key itself, so new and known keys take the same branch.
    while (keys[std::min(slots[slot], i)] != keys[i]) slot = (slot + 1) & mask;
    firsts[i] = slots[slot] = std::min(slots[slot], i);
  }
}

Copies later_copies(std::span<const std::string_view> pieces) {
  if (pieces.size() < 2) return {};
  Scratch<std::uint64_t> keys;
  for (const std::string_view piece : pieces) keys->push_back(hash64(piece));
  Scratch<std::uint32_t> firsts;
  find_firsts(keys->span(), *firsts);
  Copies copies;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if ((*firsts)[i] == i) continue;
    ++copies.count;
    copies.characters += count_characters(pieces[i]);
  }
  return copies;
}

}  // namespace tokenmill::filter
