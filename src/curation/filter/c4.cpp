// The rules of C4 (Raffel et al., 2020, section 2.2), without its list of bad words. They remove lines.

#include <algorithm>

#include "base/ascii.h"
#include "base/utf8.h"
#include "curation/filter/verdict.h"
#include "simd/byte_positions.h"
#include "unicode/whitespace.h"

namespace tokenmill::filter {
namespace {

/// Calls `visit` with each run between white space, until it returns false.
void for_each_run(std::string_view line, auto visit) {
  while (!(line = strip_front(line)).empty()) {
    std::size_t end = 0;
    while (end < line.size()) {
      const utf8::Char c = utf8::decode(&line[end]);
      if ((c.value <= ' ' || c.value >= 0x80) && unicode::is_python_whitespace(c.value)) break;
      end += c.size;
    }
    if (!visit(line.substr(0, end))) return;
    line.remove_prefix(end);
  }
}

bool has_word_over(std::string_view line, double limit) {
  if (static_cast<double>(line.size()) <= limit) return false;
  // From each start, jump to the last space in reach. Only if there is none can a word be too long.
  const auto reach = static_cast<std::size_t>(limit);
  while (line.size() > reach) {
    const std::size_t space = line.rfind(' ', reach);
    if (space == line.npos) break;
    line.remove_prefix(space + 1);
  }
  bool found = false;
  if (line.size() > reach)
    for_each_run(line, [&](auto word) { return !(found = count_characters(word) > reach); });
  return found;
}

bool has_fewer_words(std::string_view line, Script script, double wanted, Buffer<Word>& words) {
  double count = 0;
  if (has_spaces(script)) {
    for_each_run(line, [&](std::string_view) { return ++count < wanted; });
  } else {
    split_words(line, script, words);
    count = static_cast<double>(std::ranges::count(words, false, &Word::is_symbol));
  }
  return count < wanted;
}

/// The size of the "[12]", "[]", "[edit]" or "[citation needed]" that the text starts with, or 0.
std::size_t citation_size(std::string_view text) {
  for (const std::string_view tag : {"[edit]", "[citation needed]"}) {
    if (text.starts_with(tag)) return tag.size();
  }
  for (std::size_t at = 1; at < text.size();) {
    const utf8::Char c = utf8::decode(&text[at]);
    if (c.value == ']') return at + 1;
    if (unicode::properties(c.value).category() != unicode::Category::Nd) break;
    at += c.size;
  }
  return 0;
}

void append_without_citations(std::string_view line, std::string& out) {
  for (std::size_t at = line.find('['); at != line.npos; at = line.find('[')) {
    const std::size_t size = citation_size(line.substr(at));
    out += line.substr(0, size == 0 ? at + 1 : at);
    line.remove_prefix(at + std::max<std::size_t>(size, 1));
  }
  out += line;
}

bool ends_a_sentence(std::string_view line, Script script) {
  if (script == Script::thai) return true;
  if (line.empty() || line.ends_with("...")) return false;
  const char32_t last = utf8::decode(&line[utf8::previous(line, line.size())]).value;
  if (std::u32string_view(U".?!\"'").find(last) != std::u32string_view::npos) return true;
  return script != Script::latin &&
         (is_terminator(last) || std::u32string_view(U"”’»」』").find(last) != std::u32string_view::npos);
}

std::size_t count_sentences(std::string_view line, Script script, Buffer<Word>& words) {
  split_words(line, script, words);
  std::size_t count = line.empty() ? 0 : 1;
  bool has_ended = false;
  for (const Word& word : words) {
    count += has_ended && !word.is_symbol ? 1 : 0;
    has_ended = word.is_terminator || (has_ended && word.is_symbol);
  }
  return count;
}

struct Phrases {
  bool lorem_ipsum = false;
  bool javascript = false;
  bool curly_bracket = false;
  bool policy = false;
};

Phrases find_phrases(std::string_view line) {
  Phrases found{.curly_bracket = line.find('{') != line.npos};
  // Each phrase is found by its rarest letter.
  static constexpr auto kAnchors = simd::ByteSet::of("jkvuJKVU");
  simd::for_each_position(line, kAnchors, [&](std::size_t at) {
    const auto has = [&](std::string_view phrase, std::size_t anchor) {
      return at >= anchor && equal_in_any_case(line.substr(at - anchor, phrase.size()), phrase);
    };
    found.lorem_ipsum |= has("lorem ipsum", 9);
    found.javascript |= has("javascript", 0);
    found.policy |= has("terms of use", 9) || has("privacy policy", 3) || has("cookie policy", 3) ||
                    has("uses cookies", 8) || has("use of cookies", 10) || has("use cookies", 7);
  });
  return found;
}

}  // namespace

void Verdict::c4(Document& document) {
  const Script script = document.script();
  Scratch<Word> words;
  double lorem_ipsum = 0;
  double curly_brackets = 0;
  double sentences = 0;
  const auto keeps = [&](std::string_view line) {
    const Phrases found = find_phrases(line);
    if (found.lorem_ipsum && ends_with(Score::lorem_ipsum_lines, ++lorem_ipsum)) return false;
    if (found.javascript && settings_.filter_javascript != 0) return false;
    if (found.curly_bracket && ends_with(Score::curly_bracket_lines, ++curly_brackets)) return false;
    return !found.policy || settings_.filter_policy == 0;
  };
  cleaned_.clear();
  for (std::string_view original : document.lines()) {
    original = strip(original);
    if ((has_spaces(script) && has_word_over(original, settings_.max_word_length)) ||
        has_fewer_words(original, script, settings_.min_words_per_line, *words))
      continue;
    const std::size_t start = cleaned_.size();
    if (settings_.remove_citations != 0) {
      append_without_citations(original, cleaned_);
    } else {
      cleaned_ += original;
    }
    const std::string_view line = std::string_view(cleaned_).substr(start);
    if ((settings_.filter_no_terminal_punct != 0 && !ends_a_sentence(line, script)) || !keeps(line)) {
      if (has_ended()) return;
      cleaned_.resize(start);
      continue;
    }
    if (script != Script::thai && (scoring_ != Scoring::none || sentences < min_of(Score::num_sentences)))
      sentences += static_cast<double>(count_sentences(line, script, *words));
    cleaned_ += '\n';
  }
  ends_with(Score::lorem_ipsum_lines, lorem_ipsum);
  ends_with(Score::curly_bracket_lines, curly_brackets);
  if (script != Script::thai) ends_with(Score::num_sentences, sentences);
  document.replace_text(strip(cleaned_));
  if (document.text().empty()) fail("empty", "c4 left no line");
}

}  // namespace tokenmill::filter
