#include "base/near_names.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/text.h"

namespace tokenmill {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      diagonal =
          std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (c == to[i - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggest(std::string_view word, std::span<const std::string> candidates) {
  constexpr std::size_t kMaxShown = 4;
  const std::string given = ascii_lower(word.substr(0, 64));
  std::size_t least = 2;
  std::vector<std::string_view> nearest;
  for (const std::string& candidate : candidates) {
    const bool is_start = given.size() > 3 && candidate.starts_with(given);
    const std::size_t distance = is_start ? 1 : edit_distance(given, candidate);
    if (distance < least) nearest.clear();
    least = std::min(least, distance);
    if (distance == least && nearest.size() < kMaxShown) nearest.push_back(candidate);
  }
  std::string text;
  for (const std::string_view name : nearest)
    text.append(text.empty() ? "; did you mean " : " or ").append(name);
  return text.empty() ? text : text + "?";
}

}  // namespace tokenmill
