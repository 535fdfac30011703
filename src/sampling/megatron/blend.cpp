#include "sampling/megatron/blend.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "base/text.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr double kOut = std::numeric_limits<double>::infinity();

/// `limits` are empty where no dataset drops out.
void take_turns(std::span<const double> shares, std::span<const std::uint64_t> limits, std::uint64_t size,
                std::span<std::uint32_t> numbers) {
  const std::span counts = numbers.subspan(2 * size);
  std::ranges::fill(counts, 0);
  std::vector<double> taken(shares.size());
  for (std::size_t i = 0; i < limits.size(); ++i) taken[i] = limits[i] == 0 ? kOut : 0;
  for (std::uint64_t item = 0; item < size; ++item) {
    const auto due = static_cast<double>(std::max<std::uint64_t>(item, 1));
    std::uint32_t chosen = 0;
    double max_behind = shares[0] * due - taken[0];
    for (std::uint32_t i = 1; i < shares.size(); ++i) {
      const double behind = shares[i] * due - taken[i];
      if (behind > max_behind) {
        max_behind = behind;
        chosen = i;
      }
    }
    numbers[item] = chosen;
    numbers[size + item] = counts[chosen]++;
    taken[chosen] += 1;
    if (!limits.empty() && counts[chosen] == limits[chosen]) taken[chosen] = kOut;
  }
}

CachedIndex make_blend_index(std::span<const double> shares, std::span<const std::uint64_t> limits,
                             std::uint64_t size, const std::filesystem::path& cache) {
  if (size > kMaxIndexEntries) {
    throw std::invalid_argument("a blend holds at most " + count_of(kMaxIndexEntries, "sample"));
  }
  return {cache,
          [&] {
            return fmt::format("blend {} {} ", size, shares.size())
                .append(bytes_of(shares))
                .append(bytes_of(limits));
          },
          2 * size + shares.size(),
          [&](std::span<std::uint32_t> numbers) { take_turns(shares, limits, size, numbers); }};
}

std::uint64_t total_of(std::span<const double> shares, std::span<const std::uint64_t> sizes) {
  if (shares.empty() || shares.size() != sizes.size()) {
    throw std::invalid_argument("a blend needs datasets, and one weight for each");
  }
  if (!std::ranges::all_of(shares, [](double share) { return share >= 0 && share <= 1; })) {
    throw std::invalid_argument("a blend's weights must be above 0");
  }
  return std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0});
}

}  // namespace

Blend::Blend(std::span<const double> shares, std::span<const std::uint64_t> sizes,
             std::optional<std::uint64_t> size, const std::filesystem::path& cache)
    : size_(size.value_or(total_of(shares, sizes))),
      index_(make_blend_index(shares, size ? sizes.first(0) : sizes, size_, cache)) {
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (counts()[i] <= sizes[i]) continue;
    throw DatasetError(fmt::format("the blend takes {} from dataset {}, which has {}",
                                   count_of(counts()[i], "sample"), i, with_commas(sizes[i])),
                       "Raise `mid_level_dataset_surplus`, or give weights so that it is repeated.");
  }
}

Blend::Item Blend::at(std::uint64_t item) const {
  if (item >= size_) throw std::out_of_range(fmt::format("no sample {} among {}", item, with_commas(size_)));
  const Item found{dataset_index()[item], sample_index()[item]};
  if (found.dataset >= counts().size() || found.sample >= counts()[found.dataset]) index_.refuse();
  return found;
}

}  // namespace tokenmill
