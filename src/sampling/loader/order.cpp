#include "sampling/loader/order.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "base/permutation.h"
#include "base/printable.h"
#include "base/text.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr int kShareBits = 63;

[[noreturn]] void refuse_empty(const Dataset& dataset, const LoaderOptions& options) {
  const std::string name = printable(dataset.path().string());
  if (dataset.tokens() == 0) throw DatasetError(name + " has no tokens");
  throw DatasetError(name + " has " + count_of(dataset.tokens(), "token") + ", too few for one window of " +
                         with_commas(*options.length),
                     "Lower `length`, or turn `drop_last` off to pad the window.");
}

}  // namespace

Order::Order(std::span<const WeightedDataset> mix, std::vector<std::uint64_t> units,
             const LoaderOptions& options)
    : units_(std::move(units)),
      shares_(mix.size()),
      shuffle_(options.shuffle && !options.group_by_length),
      seed_(options.seed) {
  for (std::size_t i = 0; i < mix.size(); ++i) {
    if (units_[i] == 0) refuse_empty(mix[i].dataset, options);
    size_ += units_[i];
  }
  divide(mix, 0, mix.size());
}

void Order::divide(std::span<const WeightedDataset> mix, std::size_t first, std::size_t last) {
  if (last - first == 1) return;
  const std::size_t middle = std::midpoint(first, last);
  double before = 0;
  double after = 0;
  // Scaled down, so that no sum overflows.
  const double scale = 1 / static_cast<double>(std::bit_ceil(2 * mix.size()));
  for (std::size_t i = first; i < last; ++i) (i < middle ? before : after) += mix[i].weight * scale;
  const double share = before > 0 ? before / (before + after) : 0;
  shares_[middle] = static_cast<std::uint64_t>(std::ldexp(share, kShareBits));
  divide(mix, first, middle);
  divide(mix, middle, last);
}

std::uint64_t Order::turns_before(std::size_t middle, std::uint64_t turns) const {
  const __uint128_t half = __uint128_t{1} << (kShareBits - 1);
  return static_cast<std::uint64_t>((__uint128_t{turns} * shares_[middle] + half) >> kShareBits);
}

Order::Draw Order::at(std::uint64_t epoch, std::uint64_t position) const {
  std::uint64_t turn = epoch * size_ + position;
  std::size_t first = 0;
  for (std::size_t last = units_.size(); last - first > 1;) {
    const std::size_t middle = std::midpoint(first, last);
    const std::uint64_t before = turns_before(middle, turn);
    if (turns_before(middle, turn + 1) > before) {
      last = middle;
      turn = before;
    } else {
      first = middle;
      turn -= before;
    }
  }
  const std::uint64_t units = units_[first];
  if (!shuffle_) return {first, turn % units};
  return {first, Permutation(units, key_of({seed_, first, turn / units}))(turn % units)};
}

std::uint64_t Order::draws_from(std::size_t source, std::uint64_t draws) const {
  for (std::size_t first = 0, last = units_.size(); last - first > 1;) {
    const std::size_t middle = std::midpoint(first, last);
    const std::uint64_t before = turns_before(middle, draws);
    draws = source < middle ? before : draws - before;
    (source < middle ? last : first) = middle;
  }
  return draws;
}

std::vector<double> Order::repeats(std::uint64_t epoch) const {
  std::vector<double> repeats;
  for (std::size_t i = 0; i < units_.size(); ++i) {
    const std::uint64_t draws = draws_from(i, (epoch + 1) * size_) - draws_from(i, epoch * size_);
    repeats.push_back(static_cast<double>(draws) / static_cast<double>(units_[i]));
  }
  return repeats;
}

}  // namespace tokenmill
