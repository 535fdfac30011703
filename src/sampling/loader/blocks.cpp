#include "sampling/loader/blocks.h"

#include <algorithm>
#include <bit>

#include "base/permutation.h"
#include "sampling/numbers.h"

namespace tokenmill {
namespace {

/// 1 MiB of int32. Counted in tokens, so that the order does not depend on how they are stored.
constexpr std::uint64_t kTokensInBlock = std::uint64_t{1} << 18;
constexpr std::uint64_t kMinLanes = 256;
constexpr std::uint64_t kMaxWindowLanes = 1024;
/// One block of each lane is planned at a time, which these two bound.
constexpr std::uint64_t kMaxRowLanes = 512;
constexpr std::uint64_t kMaxRowsInBlock = 1024;

enum class BlockDraw : std::uint8_t { shift, stretch, block, last_round };

std::uint64_t key_for(std::uint64_t key, BlockDraw draw, std::uint64_t stretch = 0) {
  return key_of({key, static_cast<std::uint64_t>(draw), stretch});
}

}  // namespace

BlockOrder::BlockOrder(std::uint64_t units, std::uint64_t units_in_block, std::uint64_t max_lanes)
    : units_(units),
      units_in_block_(units_in_block),
      lanes_(static_cast<std::uint32_t>(
          std::min(units, std::clamp(std::bit_floor(units / units_in_block), kMinLanes, max_lanes)))) {}

BlockOrder BlockOrder::of_windows(std::uint64_t windows, std::uint64_t length) {
  return {windows, divide_up(kTokensInBlock, length), kMaxWindowLanes};
}

BlockOrder BlockOrder::of_rows(std::uint64_t rows, std::uint64_t tokens) {
  return {rows, std::min(divide_up(kTokensInBlock, tokens / rows + 1), kMaxRowsInBlock), kMaxRowLanes};
}

std::uint64_t BlockOrder::stretch_start(std::uint64_t stretch) const {
  return stretch * (units_ / lanes_) + stretch * (units_ % lanes_) / lanes_;
}

BlockOrder::Run BlockOrder::at(std::uint64_t key, std::uint64_t position) const {
  const std::uint64_t rounds = units_ / lanes_;
  const std::uint64_t round = position / lanes_;
  std::uint64_t place = 0;
  std::uint64_t left = 1;
  if (round < rounds) {
    const std::uint64_t stretch = Permutation(lanes_, key_for(key, BlockDraw::stretch))(position % lanes_);
    const std::uint64_t whole_blocks = rounds / units_in_block_;
    const std::uint64_t slot = round / units_in_block_;
    const std::uint64_t block =
        slot < whole_blocks ? Permutation(whole_blocks, key_for(key, BlockDraw::block, stretch))(slot) : slot;
    place = stretch_start(stretch) + block * units_in_block_ + round % units_in_block_;
    left = std::min(units_in_block_ - round % units_in_block_, rounds - round);
  } else {
    // The incomplete last round has the last unit of each stretch that is one longer than the others.
    const std::uint64_t longer = units_ % lanes_;
    const std::uint64_t nth = Permutation(longer, key_for(key, BlockDraw::last_round))(position % lanes_);
    place = stretch_start(divide_up((nth + 1) * lanes_, longer)) - 1;
  }
  // The shift moves all borders, so that no unit comes first, or last, in every pass.
  const std::uint64_t unit = (place + key_for(key, BlockDraw::shift) % units_) % units_;
  return {unit, std::min(unit + left, units_)};
}

}  // namespace tokenmill
