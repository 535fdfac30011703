#include "tokenizer/batching/truncation.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

namespace tokenmill {
namespace {

using Strategy = Truncation::Strategy;
using Sizes = std::array<std::size_t, 2>;

/// How much of each text stays, when together they exceed the room.
Sizes share(Sizes sizes, bool is_pair, std::size_t room, const Truncation& truncation) {
  if (room == 0) return {0, 0};
  if (truncation.strategy == Strategy::longest_first) {
    const std::size_t longer = sizes[0] > sizes[1] ? 0 : 1;
    const std::size_t shorter = 1 - longer;
    if (sizes[shorter] > room / 2 && truncation.favors_first) return {room - room / 2, room / 2};
    sizes[shorter] = std::min(sizes[shorter], room / 2);
    sizes[longer] = room - sizes[shorter];
    return sizes;
  }
  const std::size_t cut = truncation.strategy == Strategy::only_first ? 0 : 1;
  if (cut == 1 && !is_pair) throw std::invalid_argument("truncation=\"only_second\" needs a second text");
  if (sizes[1 - cut] >= room) {
    throw std::invalid_argument(
        "the text that may not be cut has " + std::to_string(sizes[1 - cut]) +
        " tokens, which leaves the other no room in max_length=" + std::to_string(truncation.max_length) +
        "\n  Raise max_length, or pass truncation=\"longest_first\".");
  }
  sizes[cut] = room - sizes[1 - cut];
  return sizes;
}

Span window(std::size_t size, std::size_t kept, std::size_t skipped, Side side) {
  const std::size_t end = std::min(skipped + kept, size);
  return side == Side::right ? Span{skipped, end} : Span{size - end, size - skipped};
}

std::vector<Span> windows(std::size_t size, std::size_t kept, const Truncation& truncation) {
  if (kept >= size) return {{0, size}};
  if (kept == 0) return {{0, 0}, {0, size}};
  if (truncation.stride >= kept) {
    throw std::invalid_argument("stride=" + std::to_string(truncation.stride) + " must be below the " +
                                std::to_string(kept) + " tokens that max_length leaves for the text");
  }
  std::vector<Span> all;
  for (std::size_t skipped = 0;; skipped += kept - truncation.stride) {
    all.push_back(window(size, kept, skipped, truncation.side));
    if (skipped + kept >= size) return all;
  }
}

}  // namespace

void truncate(std::size_t first, std::optional<std::size_t> second, std::size_t special_count,
              const Truncation& truncation, std::vector<Truncated>& truncations) {
  const Sizes sizes{first, second.value_or(0)};
  if (truncation.strategy == Strategy::do_not_truncate ||
      sizes[0] + sizes[1] + special_count <= truncation.max_length) {
    truncations.push_back({{{0, sizes[0]}, {0, sizes[1]}}});
    return;
  }
  if (truncation.max_length < special_count) {
    throw std::invalid_argument("max_length=" + std::to_string(truncation.max_length) +
                                " has no room for the " + std::to_string(special_count) + " special tokens");
  }
  const Sizes kept = share(sizes, second.has_value(), truncation.max_length - special_count, truncation);
  truncations.push_back(
      {{window(sizes[0], kept[0], 0, truncation.side), window(sizes[1], kept[1], 0, truncation.side)}});
  if (!truncation.keeps_overflow) return;
  const std::vector<Span> firsts = windows(sizes[0], kept[0], truncation);
  const std::vector<Span> seconds = windows(sizes[1], kept[1], truncation);
  for (std::size_t i = 1; i < firsts.size(); ++i) {
    for (const Span& other : seconds) truncations.push_back({{firsts[i], other}});
  }
  for (std::size_t i = 1; i < seconds.size(); ++i) truncations.push_back({{firsts[0], seconds[i]}});
}

}  // namespace tokenmill
