#include "report/length_counts.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tokenmill {

std::uint64_t LengthCounts::percentile(unsigned percent) const {
  std::uint64_t total = 0;
  for (const auto& [length, rows] : rows_) total += rows;
  std::uint64_t seen = 0;
  for (const auto& [length, rows] : rows_) {
    seen += rows;
    if (seen * 100 >= total * percent) return length;
  }
  return 0;
}

std::vector<LengthCounts::Bin> LengthCounts::bins(unsigned per_doubling) const {
  std::vector<Bin> all;
  auto entry = rows_.begin();
  for (std::uint64_t step = 0, first = 0; entry != rows_.end(); ++step) {
    const auto end =
        static_cast<std::uint64_t>(std::round(std::exp2(static_cast<double>(step) / per_doubling)));
    if (end == first) continue;
    Bin bin{first, end - 1, 0};
    for (; entry != rows_.end() && entry->first < end; ++entry) bin.rows += entry->second;
    if (bin.rows != 0 || !all.empty()) all.push_back(bin);
    first = end;
  }
  return all;
}

std::vector<LengthCounts::Bin> LengthCounts::histogram(std::size_t most) const {
  unsigned per_doubling = 1;
  while (per_doubling < 32 && bins(2 * per_doubling).size() <= most) per_doubling *= 2;
  std::vector<Bin> all = bins(per_doubling);
  if (all.empty()) return all;
  all.front().first = rows_.begin()->first;
  all.back().last = rows_.rbegin()->first;
  return all;
}

std::vector<LengthCounts::Truncated> LengthCounts::truncations() const {
  std::vector<Truncated> all;
  if (rows_.empty()) return all;
  for (std::uint64_t limit = std::bit_floor(std::max<std::uint64_t>(percentile(10), 8));; limit *= 2) {
    Truncated& cut = all.emplace_back(Truncated{limit, 0, 0});
    for (auto entry = rows_.upper_bound(limit); entry != rows_.end(); ++entry) {
      cut.rows += entry->second;
      cut.tokens += (entry->first - limit) * entry->second;
    }
    if (cut.rows == 0) return all;
  }
}

}  // namespace tokenmill
