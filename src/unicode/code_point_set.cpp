#include "unicode/code_point_set.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <string>

#include "unicode/properties.h"

#include "base/ascii.h"

namespace tokenmill::unicode {
namespace {

struct Range {
  char32_t first;
  char32_t last;
};

struct NamedSet {
  std::string_view name;
  std::span<const Range> ranges;
};

#include "unicode/generated/named_sets.inc"

/// Names ignore case, spaces, hyphens and underscores.
std::string canonical_name(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kAliases[] = {{"letter", "l"},
                                                                        {"uppercaseletter", "lu"},
                                                                        {"lowercaseletter", "ll"},
                                                                        {"titlecaseletter", "lt"},
                                                                        {"modifierletter", "lm"},
                                                                        {"otherletter", "lo"},
                                                                        {"mark", "m"},
                                                                        {"nonspacingmark", "mn"},
                                                                        {"number", "n"},
                                                                        {"decimalnumber", "nd"},
                                                                        {"digit", "nd"},
                                                                        {"punctuation", "p"},
                                                                        {"symbol", "s"},
                                                                        {"separator", "z"},
                                                                        {"spaceseparator", "zs"},
                                                                        {"other", "c"},
                                                                        {"control", "cc"},
                                                                        {"cntrl", "cc"},
                                                                        {"format", "cf"},
                                                                        {"alphabetic", "alpha"},
                                                                        {"uppercase", "upper"},
                                                                        {"lowercase", "lower"},
                                                                        {"whitespace", "space"},
                                                                        {"punct", "p"}};
  std::string plain;
  for (const char c : name) {
    if (c != ' ' && c != '-' && c != '_') plain += to_ascii_lower(c);
  }
  for (const auto& [alias, meaning] : kAliases) {
    if (plain == alias) return std::string(meaning);
  }
  return plain;
}

}  // namespace

std::optional<CodePointSet> CodePointSet::named(std::string_view name) {
  const std::string key = canonical_name(name);
  if (key.empty()) return std::nullopt;
  if (key == "any") return ~CodePointSet();
  if (key == "ascii") return CodePointSet(0, 0x7F);
  CodePointSet set;
  if (const auto* listed = std::ranges::find(kNamedSets, key, &NamedSet::name);
      listed != std::end(kNamedSets)) {
    for (const Range& range : listed->ranges) set.append(range.first, range.last + 1);
    return set;
  }
  for (char32_t c = 0; c < kCodePointLimit;) {
    const Properties p = properties(c);
    const char32_t end = end_of_run(c);
    const std::string_view category = kCategoryNames[static_cast<int>(p.category())];
    if (key == "space" ? p.has(Flag::whitespace) : category.starts_with(key)) set.append(c, end);
    c = end;
  }
  return set.empty() ? std::nullopt : std::optional(set);
}

void CodePointSet::append(char32_t first, char32_t end) {
  if (!edges_.empty() && edges_.back() == first) {
    edges_.back() = end;
  } else {
    edges_.insert(edges_.end(), {first, end});
  }
}

bool CodePointSet::contains(char32_t c) const {
  return (std::ranges::upper_bound(edges_, c) - edges_.begin()) % 2 == 1;
}

CodePointSet CodePointSet::operator|(const CodePointSet& other) const {
  std::vector<char32_t> all;
  std::ranges::set_union(edges_, other.edges_, std::back_inserter(all));
  CodePointSet result;
  for (std::size_t i = 0; i + 1 < all.size(); ++i) {
    if (contains(all[i]) || other.contains(all[i])) result.append(all[i], all[i + 1]);
  }
  return result;
}

CodePointSet CodePointSet::operator&(const CodePointSet& other) const { return ~(~*this | ~other); }

CodePointSet CodePointSet::operator~() const {
  const char32_t ends[] = {0, kCodePointLimit};
  CodePointSet result;
  std::ranges::set_symmetric_difference(edges_, ends, std::back_inserter(result.edges_));
  return result;
}

}  // namespace tokenmill::unicode
