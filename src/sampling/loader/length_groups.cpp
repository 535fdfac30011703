#include "sampling/loader/length_groups.h"

#include <algorithm>
#include <stdexcept>

#include "base/shuffles.h"

namespace tokenmill {

LengthGroups::LengthGroups(const Sources& sources, const Order& order, const LoaderOptions& options)
    : sources_(sources), order_(order), options_(options) {
  if (order.size() > UINT32_MAX) throw std::invalid_argument("group_by_length takes fewer than 2^32 rows");
}

std::shared_ptr<const LengthGroups::Positions> LengthGroups::of(std::uint64_t epoch) const {
  const std::lock_guard lock(mutex_);
  if (!positions_ || epoch != epoch_) positions_ = std::make_shared<const Positions>(make(epoch));
  epoch_ = epoch;
  return positions_;
}

LengthGroups::Positions LengthGroups::make(std::uint64_t epoch) const {
  constexpr std::uint64_t kMaxBatchesInGroup = 50;
  std::vector<std::uint32_t> lengths(order_.size());
  for (std::size_t position = 0; position < lengths.size(); ++position) {
    const auto [source, row] = order_.at(epoch, position);
    lengths[position] = sources_.length(source, row);
    if (lengths[position] > options_.length.value_or(UINT32_MAX)) lengths[position] = *options_.length;
  }
  const auto length_at = [&lengths](std::uint32_t position) { return lengths[position]; };

  Positions positions(lengths.size());
  MersenneTwister random(static_cast<std::uint32_t>(options_.seed + epoch));
  torch_permutation(positions, random);
  const std::uint64_t batch = *options_.batch_size * options_.world_size;
  const std::uint64_t group =
      batch * std::clamp<std::uint64_t>(positions.size() / (4 * batch), 1, kMaxBatchesInGroup);
  for (std::size_t first = 0; first < positions.size(); first += group) {
    std::ranges::stable_sort(std::span(positions).subspan(first, std::min(group, positions.size() - first)),
                             std::greater(), length_at);
  }
  // The longest row goes first, so that a run that lacks the memory fails at once.
  std::swap(positions.front(), *std::ranges::max_element(positions, {}, length_at));
  return positions;
}

}  // namespace tokenmill
