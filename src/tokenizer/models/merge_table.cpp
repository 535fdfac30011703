#include "tokenizer/models/merge_table.h"

#include <algorithm>
#include <numeric>

#include "tokenizer/refusal.h"

namespace tokenmill {

MergeTable::MergeTable(std::span<const Merge> merges) {
  if (merges.size() >= kNoRank) refuse("a BPE model of more than 4,194,302 merges");
  for (std::size_t slots = merges.size() * 3 / 2 + 16; !try_to_fill(merges, slots); slots += slots / 16)
    multiplier_ += 0x2545F4914F6CDD1E;
  const auto is_gap = [](const Merge& a, const Merge& b) { return b.result != a.result + 1; };
  if (std::ranges::adjacent_find(merges, is_gap) != merges.end()) {
    results_.edit().reserve(merges.size());
    for (const Merge& merge : merges) results_.edit().push_back(merge.result);
  } else if (!merges.empty()) {
    first_result_ = merges[0].result;
  }
}

bool MergeTable::try_to_fill(std::span<const Merge> merges, std::size_t slot_count) {
  std::vector<std::uint8_t>& shifts = shifts_.edit();
  std::vector<std::uint64_t>& slots = slots_.edit();
  shifts.assign(merges.size() / 2 + 1, 0);
  slots.assign(slot_count, ~std::uint64_t{0});
  const View table = view();

  // Sort the entries by bucket. Each bucket fills from its end, so later merges come first.
  std::vector<std::uint32_t> starts(shifts.size() + 1);
  for (const Merge& merge : merges) ++starts[table.bucket_of(table.hash_of(key_of(merge.left, merge.right)))];
  std::vector<std::vector<std::uint32_t>> buckets_by_size(std::ranges::max(starts) + 1);
  for (std::uint32_t bucket = 0; bucket < shifts.size(); ++bucket)
    buckets_by_size[starts[bucket]].push_back(bucket);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint64_t> entries(merges.size());
  for (std::uint32_t rank = 0; rank < merges.size(); ++rank) {
    const std::uint64_t key = key_of(merges[rank].left, merges[rank].right);
    entries[--starts[table.bucket_of(table.hash_of(key))]] = key << kRankBits | rank;
  }

  std::vector<bool> taken(slot_count);
  std::vector<std::uint64_t> members;
  const auto place_of = [&](std::uint64_t entry, unsigned shift) {
    return table.place(table.hash_of(entry >> kRankBits), shift);
  };
  const auto try_shift = [&](unsigned shift) {
    std::size_t placed = 0;
    while (placed < members.size() && !taken[place_of(members[placed], shift)]) {
      taken[place_of(members[placed++], shift)] = true;
    }
    if (placed == members.size()) return true;
    while (placed > 0) taken[place_of(members[--placed], shift)] = false;
    return false;
  };
  for (std::size_t size = buckets_by_size.size() - 1; size > 0; --size) {
    for (const std::uint32_t bucket : buckets_by_size[size]) {
      members.clear();
      for (const std::uint64_t entry : std::span(entries).subspan(starts[bucket], size)) {
        const auto same_pair = [&](std::uint64_t other) { return (other ^ entry) <= kNoRank; };
        if (std::ranges::none_of(members, same_pair)) members.push_back(entry);
      }
      unsigned shift = 0;
      while (!try_shift(shift)) {
        if (++shift == 256) return false;
      }
      shifts[bucket] = static_cast<std::uint8_t>(shift);
      for (const std::uint64_t entry : members) slots[place_of(entry, shift)] = entry;
    }
  }
  return true;
}

}  // namespace tokenmill
