#include "report/diff/tally.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/file.h"
#include "base/hash.h"

namespace tokenmill::diff {
namespace {

constexpr std::size_t kMaxChanges = 20'000;

bool is_commoner(const Change* one, const Change* other) {
  return std::tie(other->rows, one->first_row, one->column, one->values, one->sizes) <
         std::tie(one->rows, other->first_row, other->column, other->values, other->sizes);
}

}  // namespace

void Tally::add(std::uint64_t row, std::size_t column, const std::array<Values, 2>& cells, const Edit& edit) {
  const auto stretch = [&](std::size_t side) {
    return std::span(cells[side]).subspan(edit.at[side], edit.size[side]);
  };
  const std::uint64_t key = hash64(bytes_of(stretch(1)), hash64(bytes_of(stretch(0)), column));
  if (const auto known = changes_.find(key); known != changes_.end()) {
    if (std::exchange(known->second.last_row, row) != row) ++known->second.rows;
    return;
  }
  if (changes_.size() == kMaxChanges) forget_rare();
  Change& change = changes_[key] = {column, {}, edit.size, 1, row, row};
  for (const std::size_t side : {0, 1}) {
    const auto kept = stretch(side).first(std::min(edit.size[side], Change::kMaxValues));
    change.values[side].assign(kept.begin(), kept.end());
  }
}

void Tally::forget_rare() {
  is_exact_ = false;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranks;
  ranks.reserve(changes_.size());
  for (const auto& [key, change] : changes_) ranks.emplace_back(change.rows, key);
  const auto middle = ranks.begin() + kMaxChanges / 2;
  std::ranges::nth_element(ranks, middle);
  std::for_each(ranks.begin(), middle, [this](const auto& rank) { changes_.erase(rank.second); });
}

std::vector<Change> Tally::commonest(std::size_t count) const {
  std::vector<const Change*> all;
  all.reserve(changes_.size());
  for (const auto& [key, change] : changes_) all.push_back(&change);
  std::ranges::sort(all, is_commoner);
  std::vector<Change> result;
  for (std::size_t i = 0; i < std::min(count, all.size()); ++i) result.push_back(*all[i]);
  return result;
}

}  // namespace tokenmill::diff
