#include "sampling/loader/deal.h"

#include <algorithm>
#include <numeric>

namespace tokenmill {

Deal::Deal(const Sampler& sampler, const LoaderSettings& settings, const StepPosition& position,
           std::uint64_t samples)
    : sampler_(sampler), position_(position), samples_(samples), ranks_(settings.world_size) {
  if (settings.shuffle_blocks) deal_by_lane(settings.datasets.size());
}

std::uint64_t Deal::taken_by(std::uint64_t ranks) const {
  return samples_ / ranks_ * ranks + std::min(ranks, samples_ % ranks_);
}

// The ranks own a dataset's lanes in turn, and the lanes left over after the last whole turn have no owner.
// So no step of one dataset has more samples for a rank than it takes, whatever the count of ranks, and the
// samples without an owner fill the gaps. In a mix a rank may be due a few too many, which do the same.
void Deal::deal_by_lane(std::uint64_t datasets) {
  dealt_.resize(samples_);
  own_.resize(ranks_);
  std::vector<std::uint64_t> spare;
  for (std::uint64_t sample = position_.sample; sample < position_.sample + samples_; ++sample) {
    const Lane lane = sampler_.lane_of(position_.epoch, sample);
    // Datasets of equal weight advance in step, so each starts at another rank.
    const std::uint64_t rank = (lane.number + lane.source * ranks_ / datasets) % ranks_;
    if (lane.number < lane.count - lane.count % ranks_ && taken_by(rank) + own_[rank] < taken_by(rank + 1)) {
      dealt_[taken_by(rank) + own_[rank]++] = sample;
    } else {
      spare.push_back(sample);
    }
  }
  auto next = spare.begin();
  for (std::uint64_t rank = 0; next != spare.end(); ++rank) {
    for (std::uint64_t i = taken_by(rank) + own_[rank]; i < taken_by(rank + 1); ++i) dealt_[i] = *next++;
  }
}

std::vector<std::uint64_t> Deal::samples_of(std::uint64_t rank) const {
  std::vector<std::uint64_t> numbers(taken_by(rank + 1) - taken_by(rank));
  if (dealt_.empty()) {
    std::iota(numbers.begin(), numbers.end(), position_.sample + taken_by(rank));
  } else {
    std::ranges::copy(std::span(dealt_).subspan(taken_by(rank), numbers.size()), numbers.begin());
  }
  return numbers;
}

std::vector<Block> Deal::blocks_of(std::uint64_t rank) const {
  std::vector<Block> blocks;
  if (dealt_.empty()) return blocks;
  for (const std::uint64_t sample : std::span(dealt_).subspan(taken_by(rank), own_[rank])) {
    const std::size_t before = blocks.size();
    sampler_.add_blocks(position_.epoch, sample, blocks);
    const auto lanes = static_cast<std::uint32_t>(sampler_.lane_of(position_.epoch, sample).count / ranks_);
    for (Block& block : std::span(blocks).subspan(before)) block.own_lanes = lanes;
  }
  return blocks;
}

}  // namespace tokenmill
