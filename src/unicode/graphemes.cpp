#include "unicode/graphemes.h"

#include "base/utf8.h"
#include "unicode/properties.h"

namespace tokenmill::unicode {
namespace {

using enum GraphemeClass;

bool is_control(GraphemeClass c) { return c == cr || c == lf || c == control; }
bool is_extend(GraphemeClass c) { return c == extend || c == conjunct_extend || c == linker; }

/// The rules that look at two neighbours only: GB3 to GB9b.
bool neighbours_join(GraphemeClass before, GraphemeClass after) {
  if (is_control(before) || is_control(after)) return before == cr && after == lf;
  if (is_extend(after) || after == zwj || after == spacing_mark || before == prepend) return true;
  if (before == l) return after == l || after == v || after == lv || after == lvt;
  if (before == lv || before == v) return after == v || after == t;
  return (before == lvt || before == t) && after == t;
}

/// What the cluster so far ends in, for the rules that look further back: GB9c and GB11 to GB13.
struct Ending {
  bool conjunct_start = false;
  bool linked_conjunct = false;
  bool emoji = false;
  bool joined_emoji = false;
  bool half_flag = false;

  bool joins(GraphemeClass c) const {
    return (c == consonant && linked_conjunct) || (c == pictographic && joined_emoji) ||
           (c == regional_indicator && half_flag);
  }

  void add(GraphemeClass c) {
    const bool continues_conjunct = conjunct_start && (c == conjunct_extend || c == linker || c == zwj);
    linked_conjunct = continues_conjunct && (linked_conjunct || c == linker);
    conjunct_start = continues_conjunct || c == consonant;
    joined_emoji = emoji && c == zwj;
    emoji = c == pictographic || (emoji && is_extend(c));
    half_flag = c == regional_indicator && !half_flag;
  }
};

}  // namespace

std::size_t grapheme_end(std::string_view text, std::size_t at) {
  const std::size_t start = at;
  Ending ending;
  GraphemeClass before = other;
  while (at < text.size()) {
    const utf8::Char c = utf8::decode(&text[at]);
    const GraphemeClass current = properties(c.value).grapheme_class();
    if (at != start && !neighbours_join(before, current) && !ending.joins(current)) break;
    ending.add(current);
    before = current;
    at += c.size;
  }
  return at;
}

}  // namespace tokenmill::unicode
