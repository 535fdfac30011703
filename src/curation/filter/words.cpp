#include "curation/filter/words.h"

#include <bit>
#include <cstring>

#include "base/ascii.h"
#include "base/hash.h"
#include "base/scratch.h"
#include "base/utf8.h"
#include "curation/filter/glyphs.h"
#include "simd/byte_positions.h"

namespace tokenmill::filter {
namespace {

constexpr simd::ByteSet kNotLetters = [] {
  simd::ByteSet set;
  for (unsigned byte = 0; byte < 256; ++byte) {
    if (!is_ascii_letter(static_cast<char>(byte))) set.add(static_cast<char>(byte));
  }
  return set;
}();

class WordSplitter {
 public:
  WordSplitter(std::string_view text, Script script, Buffer<Word>& words)
      : text_(text), script_(script), words_(words) {}

  void split() {
    std::size_t start = 0;
    simd::for_each_position(text_, kNotLetters, [&](std::size_t at) {
      if (at < start) return;
      // Nine words in ten are ASCII letters before a space, a comma or a period.
      if (text_[at] == ' ' || text_[at] == '\n') {
        if (at != start) add_letters(start, at);
        start = at + 1;
      } else if (is_mark_after_word(start, at)) {
        add_letters(start, at);
        words_.push_back({static_cast<std::uint64_t>(text_[at]), 1, false, true, text_[at] == '.'});
        start = at + 2;
      } else {
        start = add_chunk(start);
      }
    });
    if (start < text_.size()) add_letters(start, text_.size());
  }

 private:
  bool is_mark_after_word(std::size_t start, std::size_t at) const {
    if (at == start || at + 1 == text_.size() || (text_[at + 1] != ' ' && text_[at + 1] != '\n'))
      return false;
    return text_[at] == ',' ||
           (text_[at] == '.' && !may_be_abbreviated(at - start, is_ascii_upper(text_[start])));
  }

  std::uint64_t key_of(std::size_t begin, std::size_t end) const {
    const std::size_t size = end - begin;
    if (size > 16) return hash64(text_.substr(begin, size));
    if (begin + 8 > text_.size()) return short_key(text_.substr(begin, size));
    std::uint64_t first = 0;
    std::memcpy(&first, &text_[begin], 8);
    if (size <= 8) return first & ~std::uint64_t{0} >> (64 - 8 * size);
    std::uint64_t last = 0;
    std::memcpy(&last, &text_[end - 8], 8);
    return std::rotl(first * 0x9E3779B97F4A7C15, 29) + last * 0xD6E8FEB86659FD93 + size;
  }

  void add_letters(std::size_t begin, std::size_t end) {
    words_.push_back({key_of(begin, end), static_cast<std::uint32_t>(end - begin), true, false, false});
  }

  /// Adds the words from `start` to the next white space, and returns the end of that character.
  [[gnu::noinline]] std::size_t add_chunk(std::size_t start) {
    glyphs_->clear();
    std::size_t at = start;
    std::size_t next = text_.size();
    while (at < text_.size()) {
      const utf8::Char c = utf8::decode(&text_[at]);
      const Glyph glyph = glyph_of_(c.value, at);
      if (glyph.is(Glyph::space)) {
        next = at + c.size;
        break;
      }
      glyphs_->push_back(glyph);
      at += c.size;
    }
    glyphs_->push_back(glyph_of_(' ', at));
    const Glyph* begin = glyphs_->begin();
    cuts_->clear();
    cut_chunk({begin, glyphs_->size() - 1}, script_, *cuts_);
    for (const Glyph* const end : *cuts_) {
      add(begin, end);
      begin = end;
    }
    return next;
  }

  void add(const Glyph* begin, const Glyph* end) {
    unsigned any = 0;
    unsigned all = ~0U;
    for (const Glyph* glyph = begin; glyph != end; ++glyph) {
      any |= glyph->kinds;
      all &= glyph->kinds;
    }
    const auto length = static_cast<std::uint32_t>(end - begin);
    words_.push_back({key_of(begin->at, end->at), length, (any & Glyph::letter) != 0,
                      (all & Glyph::punctuation) != 0, length == 1 && is_terminator(begin->value)});
  }

  std::string_view text_;
  Script script_;
  Buffer<Word>& words_;
  GlyphReader glyph_of_;
  Scratch<Glyph> glyphs_;
  Scratch<const Glyph*> cuts_;
};

}  // namespace

void split_words(std::string_view text, Script script, Buffer<Word>& words) {
  words.clear();
  WordSplitter(text, script, words).split();
}

}  // namespace tokenmill::filter
