#include "curation/filter/glyphs.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "curation/filter/words.h"
#include "unicode/whitespace.h"

namespace tokenmill::filter {
namespace {

using Cursor = const Glyph*;
using Ends = Buffer<Cursor>;

/// A list of ASCII words of up to 8 letters, given with a space after each.
template <std::size_t kBytes>
class ShortWords {
 public:
  constexpr explicit ShortWords(const char (&words)[kBytes]) {
    for (std::string_view rest = words; !rest.empty(); rest.remove_prefix(rest.find(' ') + 1))
      keys_[count_++] = short_key(rest.substr(0, rest.find(' ')));
    std::sort(keys_.begin(), keys_.begin() + count_);
  }

  bool contains(Cursor begin, Cursor end) const {
    if (end - begin > 8) return false;
    std::uint64_t key = 0;
    while (end != begin) key = key << 8 | std::min<char32_t>((--end)->value, 0xFF);
    return std::binary_search(keys_.begin(), keys_.begin() + count_, key);
  }

 private:
  std::array<std::uint64_t, kBytes / 2> keys_{};
  std::ptrdiff_t count_ = 0;
};

// Titles, firms, months and the states that news shortens most.
constexpr ShortWords kAbbreviations(
    "Mr Mrs Ms Dr Prof Rev Sen Rep Gov Gen Jr St Mt Inc Corp Co Ltd Bros vs Jan Feb Mar Apr Jun Jul Aug Sep "
    "Sept Oct Nov Dec Calif Fla Ill Mass Mich Pa Va Ga Ky Wis Ariz Colo Conn Minn Tenn ");
constexpr ShortWords kUnits("m km cm mm ft in kg g mg lb oz t ha mph K M G KB MB GB TB am pm ");
constexpr ShortWords kClitics("m d re ve ll ");

bool is_apostrophe(const Glyph& glyph) { return glyph.value == '\'' || glyph.value == U'’'; }
bool is_dash(const Glyph& glyph) { return glyph.value == U'–' || glyph.value == U'—'; }

/// The end of the dots from `at` on, if they are several.
Cursor after_dots(Cursor at, Cursor end) {
  if (end - at < 2 || at[0].value != '.' || at[1].value != '.') return at;
  while (at != end && at->value == '.') ++at;
  return at;
}

/// The end of the punctuation that opens a chunk, or its start.
Cursor after_prefix(Cursor begin, Cursor end) {
  if (is_apostrophe(*begin) && end - begin == 2 && begin[1].value == 's') return begin;
  const bool is_prefix = begin->is(Glyph::loose | Glyph::currency) || begin->value == '%' ||
                         begin->value == '=' || (begin->value == '+' && !begin[1].is(Glyph::digit));
  return is_prefix ? begin + 1 : after_dots(begin, end);
}

/// For the text before a period.
bool is_abbreviation(Cursor begin, Cursor end) {
  const bool is_initial = end - begin == 1 || end[-2].value == '.';
  if (end[-1].is(Glyph::letter) && is_initial && end[-1].value < 128) return true;
  return may_be_abbreviated(end - begin, begin->is(Glyph::upper)) && kAbbreviations.contains(begin, end);
}

/// The start of the punctuation, clitic or unit that closes a chunk, or its end.
Cursor before_suffix(Cursor begin, Cursor end) {
  Cursor last = end - 1;
  if (last == begin) return end;
  if (last->is(Glyph::loose)) return last;
  if (last->value == '.') {
    if (last[-1].value != '.') return is_abbreviation(begin, last) ? end : last;
    while (last != begin && last[-1].value == '.') --last;
    return last == begin ? end : last;
  }
  if (last->is(Glyph::currency) || last->value == '%' || last->value == '+')
    return last[-1].is(Glyph::digit) ? last : end;
  while (last != begin && end - last < 4 && last->is(Glyph::letter)) --last;
  if (last->is(Glyph::digit)) return kUnits.contains(last + 1, end) ? last + 1 : end;
  if (last == begin || !is_apostrophe(*last)) return end;
  const char32_t letter = end - last == 2 ? last[1].value | 0x20 : 0;
  if (letter == 't' && last - begin > 1 && last[-1].value == 'n') return last - 1;
  return letter == 's' || kClitics.contains(last + 1, end) ? last : end;
}

/// Web and mail addresses stay whole: a name, a dot and two small letters or more, and perhaps a path.
bool is_address(Cursor begin, Cursor end) {
  for (Cursor dot = begin + 1; dot < end - 2; ++dot) {
    if (dot->value != '.' || !dot[-1].is(Glyph::letter | Glyph::digit)) continue;
    Cursor after = dot + 1;
    while (after != end && after->is(Glyph::lower)) ++after;
    if (after - dot > 2 && (after == end || after->value == '/')) return true;
  }
  return false;
}

/// The end of the separator that starts at `at`, inside a chunk, or `at`.
Cursor after_infix(Cursor at, Cursor end) {
  if (at->is(Glyph::picture) || at->value == U'…') return at + 1;
  if (const Cursor dots = after_dots(at, end); dots != at) return dots;
  Cursor next = at + 1;
  if (at->value == '-') {
    while (next != end && next - at < 3 && next->value == '-') ++next;
  }
  if (next == end) return at;
  const bool before_letter = at[-1].is(Glyph::letter | Glyph::digit) && next->is(Glyph::letter);
  const bool between_digits = at[-1].is(Glyph::digit) && next->is(Glyph::digit);
  const auto is_one_of = [&](std::u32string_view set) { return set.find(at->value) != set.npos; };
  const bool cuts = (before_letter && (is_dash(*at) || is_one_of(U"-/:<>=~"))) ||
                    (between_digits && is_one_of(U"-+*^")) ||
                    (at->value == ',' && at[-1].is(Glyph::letter) && next->is(Glyph::letter)) ||
                    (at->value == '.' && at[-1].is(Glyph::lower) && next->is(Glyph::upper));
  return cuts ? next : at;
}

void cut_inside(Cursor begin, Cursor end, Ends& ends) {
  const auto is_plain = [](const Glyph& glyph) { return glyph.is(Glyph::letter | Glyph::digit); };
  Cursor at = std::find_if_not(begin + 1, end, is_plain);
  if (at != end && is_address(begin, end)) at = end;
  while (at != end) {
    const Cursor after = after_infix(at, end);
    if (after != at) {
      if (at != begin) ends.push_back(at);
      ends.push_back(after);
      begin = after;
    }
    at = std::find_if_not(std::max(after, at + 1), end, is_plain);
  }
  if (begin != end) ends.push_back(end);
}

void cut_spaced(Cursor begin, Cursor end, Ends& ends) {
  while (begin != end) {
    const Cursor after = after_prefix(begin, end);
    if (after == begin) break;
    ends.push_back(after);
    begin = after;
  }
  if (begin == end) return;
  const std::size_t first = ends.size();
  for (Cursor before = before_suffix(begin, end); before != end; before = before_suffix(begin, end)) {
    ends.push_back(end);
    end = before;
  }
  const std::size_t middle = ends.size();
  cut_inside(begin, end, ends);
  std::reverse(ends.begin() + first, ends.begin() + middle);
  std::rotate(ends.begin() + first, ends.begin() + middle, ends.end());
}

}  // namespace

unsigned kinds_of(char32_t c) {
  using enum unicode::Category;
  const unicode::Category category = unicode::properties(c).category();
  if (unicode::is_python_whitespace(c)) return Glyph::space;
  if (c < 128 && category > Nd) {
    const bool is_loose = std::u32string_view(U"!\"#&'()*,:;<>?[]_`{}").find(c) != std::u32string_view::npos;
    return Glyph::punctuation | (is_loose ? Glyph::loose : 0) | (c == '$' ? Glyph::currency : 0);
  }
  if (category == Lu || category == Lt) return Glyph::upper;
  if (category == Ll) return Glyph::lower;
  if (category >= Lm && category <= Me) return Glyph::letter;
  if (category >= Pc && category <= Po) return Glyph::punctuation | Glyph::loose;
  if (category == Cc) return Glyph::punctuation;
  if (category == So) return Glyph::picture | Glyph::loose;
  return category == Sc ? Glyph::currency : category == Nd ? Glyph::digit : 0;
}

GlyphReader::GlyphReader() {
  static const auto table = [] {
    std::array<std::uint8_t, kTabled> kinds{};
    for (char32_t c = 0; c < kTabled; ++c) kinds[c] = static_cast<std::uint8_t>(kinds_of(c));
    return kinds;
  }();
  kinds_ = table.data();
}

void cut_chunk(std::span<const Glyph> chunk, Script script, Buffer<const Glyph*>& ends) {
  Cursor begin = chunk.data();
  const Cursor end = begin + chunk.size();
  // In English text a quotation in Chinese is one word, as the thresholds expect.
  for (Cursor at = script == Script::latin ? end : begin; at != end;) {
    const Script own = at->is(Glyph::letter) ? script_of(at->value) : Script::latin;
    Cursor after = at + 1;
    if (!has_spaces(own)) {
      // The usual lengths of words in these scripts.
      const std::ptrdiff_t length = own == Script::han ? 2 : 4;
      while (after - at < length && after->is(Glyph::letter) && script_of(after->value) == own) ++after;
    } else if (has_spaces(script) || !at->is(Glyph::loose)) {
      ++at;
      continue;
    }
    cut_spaced(begin, at, ends);
    ends.push_back(after);
    begin = at = after;
  }
  cut_spaced(begin, end, ends);
}

}  // namespace tokenmill::filter
