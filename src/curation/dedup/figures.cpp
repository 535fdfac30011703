#include "curation/dedup/figures.h"

#include <algorithm>
#include <string>

#include "base/hash.h"
#include "base/utf8.h"
#include "unicode/properties.h"

namespace tokenmill::curation {
namespace {

constexpr std::uint64_t kMaxShortWords = 100;
constexpr std::size_t kMaxPunctuationMarks = 4;

/// What stands between two words.
struct Gap {
  std::string signs;
  bool has_space = false;
  bool is_punctuation = true;

  explicit Gap(std::string_view text) {
    using unicode::Category;
    std::size_t marks = 0;
    while (!text.empty()) {
      const auto [size, is_valid] = utf8::first_sequence(text);
      const char32_t c = is_valid ? utf8::decode(text.data()).value : U' ';
      const Category category = unicode::properties(c).category();
      if (category >= Category::Zs) {
        has_space = true;
      } else {
        signs += text.substr(0, size);
        is_punctuation = is_punctuation && ++marks <= kMaxPunctuationMarks && category >= Category::Pc &&
                         category <= Category::Po &&
                         std::u32string_view(U"#%&*/[]{}").find(c) == std::string::npos;
      }
      text.remove_prefix(size);
    }
  }

  /// Without spaces, a hyphen or a slash between numbers is more often part of a date.
  bool is_operator() const {
    return signs.find_first_of(has_space ? "+*^=<>-/" : "+*^=<>") != std::string::npos || signs == "×" ||
           signs == "÷" || signs == "−";
  }
};

}  // namespace

std::uint64_t hash_of_wording(std::span<const std::uint64_t> words) {
  std::uint64_t sum = 0;
  for (const std::uint64_t word : words) sum += word & (std::uint64_t{is_number(word)} - 1);
  return sum;
}

Figures Figures::of(std::string_view text, bool is_example, Words& words) {
  words.split(text, Words::Spans::yes);
  const std::span<const std::uint64_t> hashes = words.hashes();
  const std::span<const WordSpan> spans = words.spans();
  Figures figures{words.weight() <= kMaxShortWords * kWordWeight, 0, 0, {}};
  const bool counts_numbers = figures.is_short || is_example;
  for (std::size_t i = 0; i <= hashes.size(); ++i) {
    const std::uint64_t before = i > 0 ? hashes[i - 1] : 0;
    const std::uint64_t after = i < hashes.size() ? hashes[i] : 0;
    const bool joins_numbers = is_number(before) && is_number(after);
    if (counts_numbers && is_number(after)) figures.each.push_back(after);
    if (!figures.is_short && !joins_numbers) continue;
    const std::size_t begin = i > 0 ? spans[i - 1].end : 0;
    const Gap gap(text.substr(begin, (i < hashes.size() ? spans[i].begin : text.size()) - begin));
    if (joins_numbers && gap.is_operator()) {
      figures.sums = hash64(gap.signs, (figures.sums + before) * 3 + after);
      figures.each.push_back(hash64(gap.signs, before * 3 + after));
    }
    // As in -5, .5 and !x.
    const char sign = i < hashes.size() && spans[i].begin > begin ? text[spans[i].begin - 1] : ' ';
    const bool is_prefix = (is_number(after) && (gap.signs.ends_with('-') || sign == '.')) || sign == '!';
    if (!gap.is_punctuation || is_prefix || (joins_numbers && !gap.has_space))
      figures.all = hash64(gap.signs, figures.all + i);
    if (is_number(after)) figures.all = hash64({}, figures.all + after);
  }
  std::ranges::sort(figures.each);
  return figures;
}

bool Figures::are_replaced_in(const Figures& other) const {
  return is_short == other.is_short && !std::ranges::includes(each, other.each) &&
         !std::ranges::includes(other.each, each);
}

}  // namespace tokenmill::curation
