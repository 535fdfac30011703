#include "sampling/megatron/rank_batches.h"

#include <fmt/format.h>

#include <stdexcept>

#include "base/shuffles.h"
#include "sampling/megatron/index_cache.h"
#include "sampling/numbers.h"

namespace tokenmill {

RankBatches::RankBatches(const Place& place) : place_(place) {
  if (place.micro_batch == 0 || place.micro_batch > INT32_MAX || place.ranks > INT32_MAX) {
    throw std::invalid_argument("the micro batch size and the ranks must be from 1 to 2^31 - 1");
  }
  if (place.rank >= place.ranks) {
    throw std::invalid_argument(fmt::format("there is no rank {} among {}", place.rank, place.ranks));
  }
}

RankBatches RankBatches::single(const Place& place, bool drop_last) {
  RankBatches batches(place);
  if (place.consumed >= place.total) {
    throw std::invalid_argument(fmt::format("no sample is left after {} of {}", place.consumed, place.total));
  }
  const std::uint64_t stride = place.micro_batch * place.ranks;
  const std::uint64_t left = place.total - place.consumed;
  batches.size_ = drop_last ? left / stride : divide_up(left, stride);
  return batches;
}

RankBatches RankBatches::cyclic(const Place& place, bool sharded) {
  RankBatches batches(place);
  const std::uint64_t stride = place.micro_batch * place.ranks;
  if (place.total < stride || place.total > kMaxIndexEntries) {
    throw std::invalid_argument(fmt::format("the cyclic sampler needs from {} to {} samples, not {}", stride,
                                            kMaxIndexEntries, place.total));
  }
  if (place.consumed % stride != 0) {
    throw std::invalid_argument(
        fmt::format("the {} consumed samples are not whole steps of {}", place.consumed, stride));
  }
  const std::uint64_t per_epoch = place.total / stride * stride;
  const std::uint64_t done = place.consumed % per_epoch;
  std::vector<std::uint32_t> order(sharded ? per_epoch / place.ranks
                                           : place.total / place.micro_batch * place.micro_batch);
  MersenneTwister random(static_cast<std::uint32_t>(place.consumed / per_epoch));
  torch_permutation(order, random);

  const auto shard_start = static_cast<std::uint32_t>(sharded ? place.rank * order.size() : 0);
  for (std::uint64_t i = sharded ? done / place.ranks : done + place.rank; i < order.size();
       i += sharded ? 1 : place.ranks) {
    batches.items_.push_back(shard_start + order[i]);
  }
  batches.size_ = batches.items_.size() / place.micro_batch;
  return batches;
}

std::vector<std::uint64_t> RankBatches::at(std::uint64_t step) const {
  if (step >= size_) throw std::out_of_range(fmt::format("no step {} among {}", step, size_));
  const std::uint64_t size = place_.micro_batch;
  if (!items_.empty()) return {items_.data() + step * size, items_.data() + (step + 1) * size};
  std::vector<std::uint64_t> items;
  const std::uint64_t first = place_.consumed + (step * place_.ranks + place_.rank) * size;
  for (std::uint64_t item = first; item < std::min(first + size, place_.total); ++item) items.push_back(item);
  return items;
}

}  // namespace tokenmill
