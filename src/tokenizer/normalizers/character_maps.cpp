#include "tokenizer/normalizers/character_maps.h"

#include <array>
#include <string>

#include "base/utf8.h"
#include "unicode/mappings.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

using unicode::Flag;

/// Returns false to keep the character; otherwise it becomes what was appended to `out`.
using MapFunction = bool (*)(char32_t c, std::string& out);

bool within(char32_t c, char32_t first, char32_t last) { return c - first <= last - first; }

bool lowercase(char32_t c, std::string& out) {
  if (!unicode::has(c, Flag::has_lowercase)) return false;
  if (c < 0x80) {
    out += static_cast<char>(c | 0x20);
  } else {
    for (const char32_t part : unicode::lowercase(c)) utf8::append(out, part);
  }
  return true;
}

template <Flag kFlag>
bool remove(char32_t c, std::string& /*out*/) {
  return unicode::has(c, kFlag);
}

bool nmt(char32_t c, std::string& out) {
  constexpr std::u32string_view kBlanks = U"\t\n\f\r\u1680\u2028\u2029\u2581\uFEFF\uFFFD";
  if (kBlanks.find(c) != std::u32string_view::npos || within(c, 0x200B, 0x200F)) {
    out += ' ';
    return true;
  }
  return within(c, 0x01, 0x1F) || c == 0x7F || c == 0x8F || c == 0x9F;
}

bool bert_clean(char32_t c, std::string& out) {
  const unicode::Properties properties = unicode::properties(c);
  if (properties.has(Flag::bert_control)) return true;
  if (c == ' ' || !properties.has(Flag::whitespace)) return false;
  out += ' ';
  return true;
}

// The range from U+2B920 should start at U+2B820, but the reference has it so.
bool bert_ideographs(char32_t c, std::string& out) {
  if (!within(c, 0x4E00, 0x9FFF) && !within(c, 0x3400, 0x4DBF) && !within(c, 0xF900, 0xFAFF) &&
      !within(c, 0x20000, 0x2A6DF) && !within(c, 0x2A700, 0x2B81F) && !within(c, 0x2B920, 0x2CEAF) &&
      !within(c, 0x2F800, 0x2FA1F)) {
    return false;
  }
  out += ' ';
  utf8::append(out, c);
  out += ' ';
  return true;
}

class MappedCharacters final : public Normalizer {
 public:
  explicit MappedCharacters(MapFunction map) : map_(map) {
    std::string unused;
    for (char32_t c = 0; c < 0x80; ++c) kept_[c] = !map(c, unused);
  }

  void apply(Rewriter& out) const override {
    const std::string_view text = out.source().bytes;
    std::string content;
    for (std::size_t at = 0; at < text.size();) {
      if (kept_[static_cast<unsigned char>(text[at])]) {
        ++at;
        continue;
      }
      const utf8::Char c = utf8::decode(&text[at]);
      content.clear();
      if (map_(c.value, content)) out.replace(at, at + c.size, content, at);
      at += c.size;
    }
  }
  bool is_local() const override { return true; }

 private:
  MapFunction map_;
  std::array<bool, 256> kept_{};
};

class NormalForm final : public Normalizer {
 public:
  explicit NormalForm(unicode::Form form) : form_(form) {}

  void apply(Rewriter& out) const override {
    const std::string_view text = out.source().bytes;
    std::vector<unicode::NormalChar> chars;
    for (auto part = unicode::next_unstable(text, 0, form_); part.begin != part.end;
         part = unicode::next_unstable(text, part.end, form_)) {
      unicode::normalize(text.substr(part.begin, part.end - part.begin), form_, chars);
      out.transform(part.begin, part.end, chars);
    }
  }
  bool is_local() const override { return true; }
  bool keeps_every_part(std::string_view text) const override {
    return unicode::next_unstable(text, 0, form_).begin == text.size();
  }

 private:
  unicode::Form form_;
};

}  // namespace

NormalizerPtr character_map(CharacterMap map) {
  constexpr MapFunction kFunctions[] = {lowercase,       remove<Flag::combining_mark>, nmt, bert_clean,
                                        bert_ideographs, remove<Flag::bert_mark>};
  return std::make_shared<MappedCharacters>(kFunctions[static_cast<int>(map)]);
}

NormalizerPtr normal_form(unicode::Form form) { return std::make_shared<NormalForm>(form); }

}  // namespace tokenmill
