#include "report/diff/edits.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "store/dtype.h"

namespace tokenmill::diff {
namespace {

using Sequence = std::span<const std::int64_t>;

constexpr std::size_t kMaxEdits = 16;
/// How far apart two sequences may get, and how many equal values show that they have met again.
constexpr std::size_t kReach = 96;
constexpr std::size_t kMeeting = 3;

std::size_t common_start(Sequence one, Sequence other) {
  return static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
}

std::size_t common_end(Sequence one, Sequence other) {
  return static_cast<std::size_t>(
      std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend()).first - one.rbegin());
}

/// The least that must be skipped on each side for the two to go on alike.
std::optional<std::array<std::size_t, 2>> find_meeting(Sequence one, Sequence other) {
  const auto head = [](Sequence rest) { return rest.first(std::min(rest.size(), kMeeting)); };
  for (std::size_t sum = 1; sum <= std::min(kReach, one.size() + other.size()); ++sum) {
    for (std::size_t i = sum - std::min(sum, other.size()); i <= std::min(sum, one.size()); ++i) {
      const std::size_t j = sum - i;
      if (i < one.size() && j < other.size() && one[i] != other[j]) continue;
      if (std::ranges::equal(head(one.subspan(i)), head(other.subspan(j)))) return {{i, j}};
    }
  }
  return std::nullopt;
}

}  // namespace

void read_values(const Cell& cell, bool as_reals, Values& values) {
  values.resize(cell.size);
  with_type(cell.dtype, [&]<typename T>(T) {
    const T* numbers = static_cast<const T*>(cell.data);
    if (!as_reals) {
      std::transform(numbers, numbers + cell.size, values.begin(),
                     [](T n) { return static_cast<std::int64_t>(n); });
      return;
    }
    std::transform(numbers, numbers + cell.size, values.begin(),
                   [](T n) { return std::bit_cast<std::int64_t>(static_cast<double>(n)); });
  });
}

std::vector<Edit> find_edits(Sequence one, Sequence other) {
  std::vector<Edit> edits;
  for (std::array<std::size_t, 2> at{}; edits.size() < kMaxEdits;) {
    const std::size_t same = common_start(one.subspan(at[0]), other.subspan(at[1]));
    at = {at[0] + same, at[1] + same};
    const Sequence left = one.subspan(at[0]);
    const Sequence right = other.subspan(at[1]);
    if (left.empty() && right.empty()) break;
    auto size = find_meeting(left, right).value_or(std::array{left.size(), right.size()});
    const std::size_t end = common_end(left.first(size[0]), right.first(size[1]));
    size = {size[0] - end, size[1] - end};
    edits.push_back({at, size});
    at = {at[0] + size[0], at[1] + size[1]};
  }
  return edits;
}

std::vector<Edit> find_runs(Sequence one, Sequence other) {
  std::vector<Edit> edits;
  for (std::size_t at = 0; edits.size() < kMaxEdits;) {
    const std::size_t start = at + common_start(one.subspan(at), other.subspan(at));
    if (start == one.size()) break;
    for (at = start; at < one.size() && one[at] != other[at];) ++at;
    edits.push_back({{start, start}, {at - start, at - start}});
  }
  return edits;
}

Edit find_text_edit(Sequence one, Sequence other) {
  std::size_t start = common_start(one, other);
  while (start != 0 && start < one.size() && continues_character(one[start])) --start;
  std::size_t end = common_end(one.subspan(start), other.subspan(start));
  while (end != 0 && continues_character(one[one.size() - end])) --end;
  return {{start, start}, {one.size() - start - end, other.size() - start - end}};
}

}  // namespace tokenmill::diff
